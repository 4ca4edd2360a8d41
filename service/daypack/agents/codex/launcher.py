"""Codex. It skips a hook that the user has not approved, so `resume` puts the envelope in the prompt."""

from contextlib import suppress
from pathlib import Path

from daypack.agents.codex import AGENT
from daypack.handoff.launcher import Handover, Launch, Launcher
from daypack.sources.formats.records import parse_json
from daypack_selectors.refusal import Refusal

_LONGEST_ARGUMENT = 2**17 - 1


class CodexLauncher(Launcher):
    agent = AGENT
    headless_arguments = ("exec", "e")
    hook_limit = 10_000
    after_install = "Codex skips the hook until you approve it: start codex, and trust the hook under /hooks"

    def launch(self, handover: Handover) -> Launch:
        prompt = "\n".join(filter(None, [handover.envelope, handover.task]))
        if handover.headless:
            return Launch("the prompt, on standard input", self.headless(handover.arguments), stdin=prompt)
        if "\0" in prompt or len(prompt.encode()) > _LONGEST_ARGUMENT:
            limit = f"{_LONGEST_ARGUMENT:,} bytes and no NUL"
            raise Refusal("too_large", f"Interactive Codex takes its prompt as an argument: {limit}. Use --headless.")
        return Launch("the prompt, as an argument", [*handover.arguments, "--", prompt])

    def kept_prompts(self, transcript: Path) -> str:
        kept = ""
        with transcript.open("rb") as lines:
            for line in (line for line in lines if b'"replacement_history"' in line):
                with suppress(ValueError, LookupError, TypeError, AttributeError):
                    items = parse_json(line)["payload"]["replacement_history"]
                    blocks = (block for item in items if item.get("role") == "user" for block in item["content"])
                    kept = "\n".join(block.get("text", "") for block in blocks)
        return kept


LAUNCHER = CodexLauncher()
