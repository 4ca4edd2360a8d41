export default function (pi) {
  async function restore(source, ctx, previous) {
    const { envelope, message } = await runHook({
      source,
      cwd: ctx.cwd,
      session_id: ctx.sessionManager.getSessionId(),
      transcript_path: ctx.sessionManager.getSessionFile(),
      previous_transcript_path: previous,
    });
    if (envelope) pi.sendMessage({ customType: "daypack", content: envelope, display: false }, { triggerTurn: false });
    if (message && ctx.hasUI) ctx.ui.notify(message, envelope ? "info" : "warning");
    else if (message) console.error(message);
  }

  pi.on("session_start", async (event, ctx) => {
    const source = { startup: "startup", new: "clear" }[event.reason];
    // A continued session also starts with the reason "startup".
    const used = ctx.sessionManager.getBranch().some((entry) => entry.message?.role === "user");
    if (!used) await restore(source, ctx, event.previousSessionFile);
  });
  pi.on("session_compact", (_, ctx) => restore("compact", ctx));
}
