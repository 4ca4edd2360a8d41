export const Daypack = async ({ client, directory }) => {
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
};
