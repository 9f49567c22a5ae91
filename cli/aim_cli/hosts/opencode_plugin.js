// Written by `aim setup opencode`, which will overwrite it. It passes OpenCode's events to Chalkboard's hook.
import { spawn } from "node:child_process"

const HOOK = []
const SERVER = null
const WAKE = 2

export const Chalkboard = async ({ client, directory }) => {
  const parents = new Map() // of subagents' sessions
  const started = new Set()
  const keptGoing = new Set()
  const failed = new Set()
  const waiters = new Set()
  let stopping = Promise.resolve()
  let closed = false
  const root = (id) => (parents.has(id) ? root(parents.get(id)) : id)

  const run = (event, id, fields, ...options) =>
    new Promise((resolve) => {
      const child = spawn(HOOK[0], [...HOOK.slice(1), ...options], { cwd: directory, windowsHide: true })
      const result = { out: "", err: "" }
      if (options.length) waiters.add(child)
      child.stdout.on("data", (data) => (result.out += data))
      child.stderr.on("data", (data) => (result.err += data))
      child.on("error", () => resolve(result))
      child.on("close", (status) => {
        waiters.delete(child)
        resolve({ ...result, status })
      })
      const who = { session_id: root(id), agent_id: parents.has(id) ? id : undefined, cwd: directory }
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify({ hook_event_name: event, ...who, ...fields }))
    })

  const ask = async (event, id, fields) => {
    const { out } = await run(event, id, fields)
    return out.startsWith("{") ? JSON.parse(out).text : ""
  }

  // A message that names no agent or model would switch the session to the default ones.
  const settings = new Map()
  const say = (id, text, noReply) => {
    const body = { ...settings.get(id), noReply, parts: [{ type: "text", text }] }
    keptGoing.add(id)
    return client.session[noReply ? "prompt" : "promptAsync"]({ path: { id }, body }).catch(() => {})
  }

  const stop = async (id) => {
    const how = { stop_hook_active: keptGoing.delete(id), status: failed.delete(id) ? "aborted" : "completed" }
    const text = await (stopping = ask("Stop", id, how))
    if (closed) return
    if (text) return say(id, text)
    const { status, err } = await run("Stop", id, {}, "--wait")
    if (status === WAKE && err.startsWith("Chalkboard:")) await say(id, err.trim())
  }

  return {
    config: async (config) => {
      if (SERVER) config.mcp = { chalkboard: { type: "local", command: SERVER, timeout: 60000 }, ...config.mcp }
    },
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.AIM_OPENCODE_SESSION = root(sessionID)
    },
    "chat.message": async ({ sessionID: id }, { message, parts }) => {
      settings.set(id, { agent: message.agent, model: message.model })
      const welcome = started.has(id) ? "" : await ask("SessionStart", id)
      if (!parents.has(id)) started.add(id)
      const text = [welcome, await ask("UserPromptSubmit", id)].filter(Boolean).join("\n")
      const part = { type: "text", text, synthetic: true, sessionID: id, messageID: message.id }
      if (text) parts.push({ ...part, id: `${parts.at(-1)?.id ?? `prt_${message.id}`}c` })
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      const denial = await ask("PreToolUse", sessionID, { tool_name: tool, tool_input: args })
      if (denial) throw new Error(denial)
    },
    "tool.execute.after": async ({ sessionID }, result) => {
      const text = await ask("PostToolUse", sessionID)
      if (text && Array.isArray(result.content)) result.content.push({ type: "text", text })
      else if (text) result.output += `\n\n${text}`
    },
    // The last hook that OpenCode waits for in a turn. `opencode run` exits as soon as it is idle.
    "experimental.text.complete": async ({ sessionID }) => {
      const text = await ask("PostToolUse", sessionID)
      if (text) await say(sessionID, text, true)
    },
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID ?? properties?.info?.id
      if (type === "session.created" && properties.info.parentID) parents.set(id, properties.info.parentID)
      if (!started.has(id)) return
      if (type === "session.error") failed.add(id)
      if (type === "session.compacted") await ask("PreCompact", id)
      if (type === "session.deleted" && started.delete(id)) await ask("SessionEnd", id)
      if (type === "session.idle") stop(id)
    },
    dispose: async () => {
      closed = true
      for (const waiter of waiters) waiter.kill()
      await stopping
      await Promise.all([...started].map((id) => ask("SessionEnd", id)))
    },
  }
}
