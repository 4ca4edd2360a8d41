// opencode 1 calls `server`, and opencode 2 calls `setup`.
export default { id: `daypack-${OCCASIONS.join("-")}`, server, setup };

async function server({ client, directory }) {
  let previous; // The session that this process last took a prompt in.

  async function occasion(id) {
    const path = { id };
    if ((await client.session.get({ path })).data?.parentID) return {}; // A subagent.
    const earlier = (await client.session.messages({ path })).data ?? [];
    const before = previous;
    previous = id;
    if (!earlier.length) return { source: before ? "clear" : "startup", previous_session_id: before };
    const compacted = earlier.findLastIndex(({ info }) => info.summary === true);
    const restored = earlier.findLastIndex(({ parts }) => parts.some((part) => part.metadata?.daypack));
    return compacted > restored ? { source: "compact" } : {};
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const { envelope, message: report } = await occasion(sessionID).then(
        (event) => runHook({ ...event, session_id: sessionID, cwd: directory }),
        (failure) => ({ message: `daypack: no history was restored: ${failure.message}` }),
      );
      if (report) {
        const body = { message: report, variant: envelope ? "info" : "warning" };
        client.tui.showToast({ body }).catch(() => {});
        client.app.log({ body: { service: "daypack", level: envelope ? "info" : "warn", message: report } }).catch(() => {});
      }
      if (!envelope) return;
      // Parts are ordered by id, and this one sorts first.
      const id = "prt_0" + message.id.slice(4);
      const part = { id, sessionID, messageID: message.id, type: "text", synthetic: true, text: envelope };
      parts.unshift({ ...part, metadata: { daypack: {} } });
    },
  };
}

async function setup({ session, mcp, tool, location }) {
  let previous; // All terminals share this process, so it may be another's.
  const restored = new Set(); // An envelope waits in a queue before it is among the messages.

  async function occasion(sessionID) {
    if ((await session.get({ sessionID })).parentID) return {}; // A subagent.
    const earlier = await session.context({ sessionID });
    const before = previous;
    previous = sessionID;
    const compacted = earlier.findLastIndex(({ type, status }) => type === "compaction" && status === "completed");
    const cause = earlier[compacted]?.id ?? sessionID;
    if (restored.has(cause)) return {};
    restored.add(cause);
    if (compacted > earlier.findLastIndex(({ metadata }) => metadata?.daypack)) return { source: "compact" };
    if (compacted >= 0 || earlier.some(({ type }) => type === "user")) return {};
    const cleared = before && OCCASIONS.includes("clear");
    return cleared ? { source: "clear", previous_session_id: before } : { source: "startup" };
  }

  // The envelope names the tools, and opencode does not wait for a server before its first request.
  async function toolsStarted() {
    for (const end = Date.now() + TIMEOUT; Date.now() < end; await new Promise((wake) => setTimeout(wake, 100))) {
      const { data } = await mcp.list();
      if (!["pending", "connected"].includes(data.find(({ name }) => name === "daypack")?.status.status)) return;
      if ((await tool.list()).some(({ options }) => options?.namespace === "daypack")) return;
    }
  }

  await session.hook("prompt", async ({ sessionID }) => {
    const { envelope, message } = await occasion(sessionID).then(
      (event) => runHook({ ...event, session_id: sessionID, cwd: location.directory }),
      (failure) => ({ message: `daypack: no history was restored: ${failure.message}` }),
    );
    if (!envelope && !message) return;
    const metadata = envelope ? { daypack: {} } : {};
    await session.synthetic({ sessionID, text: envelope || message, description: message, metadata, resume: false });
    if (envelope) await toolsStarted().catch(() => {});
  });
}
