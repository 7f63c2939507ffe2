// The opencode plugin that signals turns. baton puts plugin.js above this.

// A prompt that starts no work is followed by no idle event.
const startPatience = 30_000

// opencode has room for one toast, and follows a refusal with its own, which gives no
// cause. Nothing tells a plugin when that has come, so the reason is shown several times.
const reasonDelays = [100, 500, 1500, 5000]

// A Conversation follows what the model says, and what that takes.
class Conversation {
  since = Date.now()
  latest = "" // The id of the newest message that may be the answer.
  texts = new Map() // The parts of the newest such message that has any text.
  textsOf = ""
  spent = new Map() // By message. Each is told of many times, with its figures so far.

  forgetAnswer() {
    this.latest = ""
    this.texts.clear()
  }

  // noteMessage returns whether the message has new figures. A fork copies old messages.
  noteMessage(info, ofSubagent) {
    if (info.role !== "assistant" || info.time.created < this.since) return false
    if (!ofSubagent && !info.summary && !info.time.completed) this.latest = info.id
    const { input = 0, output = 0, reasoning = 0, cache: { read = 0, write = 0 } = {} } = info.tokens ?? {}
    const figures = [input + read + write, output + reasoning, info.cost ?? 0]
    const changed = String(figures) !== String(this.spent.get(info.id) ?? [0, 0, 0])
    this.spent.set(info.id, figures)
    return changed
  }

  // A model that opencode has no price for costs 0.
  get usage() {
    const sum = (i) => [...this.spent.values()].reduce((total, figures) => total + figures[i], 0)
    return { input_tokens: Math.round(sum(0)), output_tokens: Math.round(sum(1)), cost_usd: sum(2) || undefined }
  }

  notePart(part) {
    if (part.type !== "text" || part.messageID !== this.latest || !part.text.trim()) return
    if (this.textsOf !== part.messageID) this.texts.clear()
    this.textsOf = part.messageID
    this.texts.set(part.id, part.text)
  }

  get answer() {
    return [...this.texts.values()].join("\n")
  }
}

// question is the payload for a request for permission, or for the model's own question.
function question({ permission, patterns, metadata, questions }, cwd) {
  if (!permission) return { tool_name: "question", tool_input: { questions } }
  const pattern = patterns?.filter((pattern) => pattern !== "*").join(", ")
  return { tool_name: permission, tool_input: { command: metadata?.command, file_path: metadata?.filepath, pattern }, cwd }
}

export const Baton = async ({ client, directory }) => {
  const conversation = new Conversation()
  const busy = new Set() // Subagents have sessions of their own, inside the turn.
  const subagents = new Set()
  let starting = 0
  let ending = ["finished", {}]
  let rejectedIn // The message whose question the user said no to. If no other follows, that has stopped the prompt.
  let undoneTo // The message that the user has gone back to.
  let role = ""
  let unstarted
  let reasonTimers = []

  // opencode does not wait for event handlers, and an end must not overtake the next start.
  let told = Promise.resolve()
  const signal = (event, payload) => hook(event, { ...payload, baton_usage: conversation.usage })
  const tell = (event, payload) => (told = told.then(() => signal(event, payload)).catch(() => {}))

  function endIfIdle() {
    if (busy.size > 0 || starting > 0) return
    const [event, payload] = rejectedIn === conversation.latest ? ["interrupted", {}] : ending
    tell(event, { last_assistant_message: conversation.answer, ...payload })
    conversation.forgetAnswer()
    ending = ["finished", {}]
    rejectedIn = undefined
  }

  async function start(event, session, payload) {
    starting++
    try {
      await told
      return await signal(event, { ...payload, [subagents.has(session) ? "agent_id" : "session_id"]: session })
    } finally {
      starting--
      clearTimeout(unstarted)
      unstarted = setTimeout(endIfIdle, startPatience)
      unstarted.unref?.()
    }
  }

  function showReason(message) {
    const show = () => client.tui.showToast({ body: { message, variant: "error", duration: 10_000 } }).catch(() => {})
    reasonTimers = reasonDelays.map((delay) => setTimeout(show, delay).unref())
  }

  tell("loaded")
  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      reasonTimers.forEach(clearTimeout)
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text).join("\n")
      const prompt = typed || wentOn
      try {
        const [who, ...news] = briefing(await start("prompt", sessionID, { prompt }))
        role = who
        // News comes once, so it has to stay in the conversation. Parts are ordered by id, and a synthetic one is not shown.
        const last = parts.at(-1)
        if (news.length > 0 && last) {
          parts.push({ id: `${last.id}n`, sessionID, messageID: last.messageID, type: "text", synthetic: true, text: news.join("\n\n") })
        }
      } catch (error) {
        showReason(error.message)
        throw error
      }
    },
    "experimental.chat.system.transform": async (_, { system }) => {
      if (role) system.push(role)
    },
    "tool.execute.before": async ({ sessionID, tool }) => {
      await start("tool", sessionID, { tool_name: tool })
    },
    event: async ({ event: { type, properties } }) => {
      switch (type) {
        case "session.created":
          if (properties.info.parentID) subagents.add(properties.info.id)
          break
        case "session.updated":
          if (properties.info.revert && properties.info.revert.messageID !== undoneTo) tell("undone", { message: "undone" })
          undoneTo = properties.info.revert?.messageID
          break
        case "session.compacted":
          // A conversation that is too long is reported as an error, after which the prompt goes on.
          if (ending[0] === "failed" && !subagents.has(properties.sessionID)) ending = ["finished", {}]
          break
        case "message.updated":
          // While it is busy, a signal will follow anyway.
          if (conversation.noteMessage(properties.info, subagents.has(properties.info.sessionID)) && busy.size === 0) tell("spent")
          break
        case "message.part.updated":
          conversation.notePart(properties.part)
          break
        case "session.status":
          if (properties.status.type !== "idle") busy.add(properties.sessionID)
          break
        case "session.error":
          if (busy.has(properties.sessionID) && !subagents.has(properties.sessionID)) {
            const { name, data } = properties.error ?? {}
            ending = name === "MessageAbortedError" ? ["interrupted", {}] : ["failed", { message: data?.message ?? name }]
          }
          break
        case "session.idle":
          if (busy.delete(properties.sessionID)) endIfIdle()
          break
        case "permission.asked":
        case "question.asked":
          tell("asked", question(properties, directory))
          break
        case "permission.replied":
        case "question.replied":
        case "question.rejected":
          if (type === "question.rejected" || properties.reply === "reject") rejectedIn = conversation.latest
          tell("answered")
      }
    },
    dispose: () => told,
  }
}
