// The pi extension that signals turns. baton puts plugin.js above this.
import { getKeybindings } from "@earendil-works/pi-tui"

// pi loads its extensions anew for each conversation, and a signal's figures are those of the whole launch.
const spent = (globalThis.batonSpent ??= new Map()) // By entry.

// usage counts the entries that a conversation has gained since it was taken up. A model that pi has no price for costs 0.
function usage(entries, since) {
  for (const entry of entries) {
    const used = entry.usage ?? entry.message?.usage
    if (used && Date.parse(entry.timestamp) >= since) spent.set(entry.id, used)
  }
  const sum = (figure) => [...spent.values()].reduce((total, used) => total + (figure(used) || 0), 0)
  return {
    input_tokens: sum((used) => used.input + used.cacheRead + used.cacheWrite),
    output_tokens: sum((used) => used.output),
    cost_usd: sum((used) => used.cost?.total) || undefined,
  }
}

const textOf = ({ content }) => (typeof content === "string" ? content : content.flatMap((part) => part.text ?? []).join("\n"))

export default function (pi) {
  const since = Date.now()
  let reply // The model's latest.
  let refused = false
  let running = false
  let opening = false // The run's own prompt has yet to come by as a message.
  let tool // The call that a question is likely to be about.

  // pi does not wait for every handler, and an end must not overtake the next start.
  let told = Promise.resolve()
  function signal(event, { sessionManager, cwd }, payload, abort) {
    const known = { session_id: sessionManager.getSessionFile(), cwd, baton_usage: usage(sessionManager.getEntries(), since) }
    return told.then(() => hook(event, { ...known, ...payload }, abort))
  }
  const tell = (...args) => (told = signal(...args).catch(() => {}))

  pi.on("session_start", (_, ctx) => tell("loaded", ctx))

  pi.on("before_agent_start", async ({ prompt, systemPromptOptions }, ctx) => {
    reply = undefined
    running = true
    opening = prompt !== undefined
    // There is no run to abort yet, so Esc would go unnoticed.
    const cancel = new AbortController()
    const stopListening = ctx.ui.onTerminalInput((keys) => void (getKeybindings().matches(keys, "app.interrupt") && cancel.abort()))
    try {
      const [role, ...news] = briefing(await signal("prompt", ctx, { prompt: prompt || wentOn }, cancel.signal))
      systemPromptOptions.sections.baton = role
      // News comes once, so it has to stay in the conversation.
      if (news.length > 0) return { message: { customType: "baton", content: news.join("\n\n"), display: false } }
    } catch (error) {
      refused = true
      if (!cancel.signal.aborted) ctx.ui.notify(error.message, "error")
    } finally {
      stopListening()
    }
  })

  // No handler can refuse a run, but this is before the model is asked.
  pi.on("agent_start", (_, ctx) => void (refused && ctx.abort()))

  // A prompt that is typed during a run starts none of its own.
  pi.on("message_start", async ({ message }, ctx) => {
    if (message.role !== "user") return
    if (!opening) await tell("prompt", ctx, { prompt: textOf(message) })
    opening = false
  })

  pi.on("tool_execution_start", ({ toolName, args }) => void (tool = { tool_name: toolName, tool_input: args }))
  pi.on("tool_execution_end", () => void (tool = undefined))
  pi.on("tool_call", async ({ toolName }, ctx) => {
    try {
      await signal("tool", ctx, { tool_name: toolName }, ctx.signal)
    } catch (error) {
      return { block: true, reason: error.message }
    }
  })

  // pi asks for no permission itself, but the user's extensions may.
  pi.on("ui_prompt_start", ({ title }, ctx) => running && tell("asked", ctx, tool ?? { message: title }))
  pi.on("ui_prompt_end", (_, ctx) => running && tell("answered", ctx))

  pi.on("message_end", ({ message }) => void (message.role === "assistant" && (reply = message)))
  pi.on("session_compact", (_, ctx) => tell("spent", ctx))

  pi.on("agent_settled", async ({ aborted }, ctx) => {
    running = false
    const said = reply && textOf(reply)
    if (refused) refused = false
    else if (aborted) await tell("interrupted", ctx, { last_assistant_message: said })
    else if (reply?.stopReason === "error") await tell("failed", ctx, { message: reply.errorMessage })
    else await tell("finished", ctx, { last_assistant_message: said })
  })

  pi.on("session_shutdown", () => told)
}
