// What each plugin of baton's begins with. baton puts `command`, `env` and `wentOn` above this.
import { spawn } from "node:child_process"

// hook resolves to what the hook printed, and rejects with its complaint. An AbortSignal ends it.
function hook(event, payload, signal) {
  return new Promise((resolve, reject) => {
    const child = spawn(command[0], [...command.slice(1), event], { env: { ...process.env, ...env }, signal })
    let out = ""
    let complaint = ""
    child.stdout.setEncoding("utf8").on("data", (data) => (out += data))
    child.stderr.setEncoding("utf8").on("data", (data) => (complaint += data))
    child.on("error", (error) => reject(new Error(`baton's hook did not run: ${error.message}`)))
    child.on("close", (code) => (code === 0 ? resolve(out) : reject(new Error(complaint.trim() || "baton's hook was killed"))))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(payload))
  })
}

// briefing returns the paragraphs that a start hook has printed: the agent's role, and then any news of its draft.
const briefing = (printed) => JSON.parse(printed).hookSpecificOutput.additionalContext.split("\n\n")

