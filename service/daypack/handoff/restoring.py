"""What a hook does: decides which history a session has lost, and packs it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from daypack.handoff.agents.agent import Agent, HookOptions
from daypack.handoff.resuming import resuming
from daypack.sources.discovery import Catalog
from daypack.sources.lineage import join
from daypack.sources.memos import Memo
from daypack.sources.project import Project
from daypack.sources.reading import read_file
from daypack_selectors.history import History
from daypack_selectors.packer import pack
from daypack_selectors.receipt import Receipt
from daypack_selectors.refusal import Refusal

_STARTING_SECONDS = 300
_RIVAL_SECONDS = 3600
_CLEARED_SECONDS = 86_400


class HookEvent(BaseModel, frozen=True):
    """What an agent writes to a hook's standard input."""

    hook_event_name: str = "SessionStart"
    source: str | None = None
    reason: str | None = None
    session_id: str | None = None
    transcript_path: str | None = None
    cwd: str | None = None
    prompt: str | None = None
    previous_transcript_path: str | None = None
    """On a clear, from Daypack's pi extension."""
    previous_session_id: str | None = None
    """On a clear, from Daypack's opencode plugin."""


class Restored(NamedTuple):
    text: str
    receipt: Receipt


def restore(agent: Agent, event: HookEvent, options: HookOptions, process: str) -> Restored | None:
    """None: the event calls for nothing. `process` names the running agent."""
    project = Project(event.cwd or ".")
    hook = _Hook(agent, event, Catalog(project), project, Memo("cleared", agent.name, project.root, process))
    if event.hook_event_name == "SessionEnd":
        if event.reason == "clear" and "clear" in options.on:
            hook.cleared.leave(event.transcript_path or "")
        return None
    occasion = event.source
    if event.hook_event_name == "BeforeAgent":
        occasion = "clear" if "clear" in options.on and hook.cleared.read() is not None else "compact"
    readers = {"compact": hook.after_compaction, "clear": hook.after_clear, "startup": hook.at_startup}
    history = readers[occasion]() if occasion in readers and occasion in options.on else None
    if history is None:
        return None
    budget = min(options.budget, agent.hook_limit)
    result = pack(history, event.prompt, budget=budget)
    if occasion == "compact" and "budget" in result.receipt.omitted and (kept := hook.kept_prompts(history)):
        # Room is short, so prompts that the agent has copies of give way to what it lost.
        result = pack(replace(history, held=history.held | kept), event.prompt, budget=budget)
    return Restored(agent.hook_text(result.envelope, occasion), result.receipt) if result.envelope else None


@dataclass(frozen=True)
class _Hook:
    agent: Agent
    event: HookEvent
    catalog: Catalog
    project: Project
    cleared: Memo

    def after_compaction(self) -> History | None:
        """The session itself, less what the agent still has."""
        if self.event.hook_event_name == "BeforeAgent":
            # Gemini CLI names a file that is not the session's own after a resume.
            session = self.catalog.ancestor(self.event.session_id or "")
            if session is None or not _has_new_compaction(session):
                return None
        else:
            session = self._named(self.event.transcript_path, self.event.session_id)
        history = self._with_lineage(session)
        if not history.compacted or (not self.agent.records_compaction_first and _replied_since_summary(history)):
            # The file does not show this compaction yet, so all that it holds may have been dropped.
            return replace(history, held=frozenset(), compacted=len(history.occurrences))
        return replace(history, held=history.held | {item.ref for item in history.occurrences[history.compacted :]})

    def kept_prompts(self, history: History) -> set[str]:
        kept = self.agent.kept_prompts(Path(self.event.transcript_path)) if self.event.transcript_path else ""
        return {item.ref for item in history.occurrences if item.kind == "user" and item.text in kept}

    def after_clear(self) -> History | None:
        """The session that this very agent just left."""
        path = self.event.previous_transcript_path or self.cleared.take(_CLEARED_SECONDS)
        if path and not Path(path).exists():  # Cleared before anything was said.
            return None
        if path or self.event.previous_session_id:
            return _whole(self._with_lineage(self._named(path, self.event.previous_session_id)))
        return self._only_candidate()

    def at_startup(self) -> History | None:
        """The project's latest session, unless `daypack resume` brings another."""
        if resuming(self.agent, self.project).take(_STARTING_SECONDS) is not None:
            return None
        latest = next((session for session, _ in self.catalog.real() if session.id != self.event.session_id), None)
        return _whole(self._with_lineage(latest.read())) if latest else None

    def _only_candidate(self) -> History | None:
        """Where the agent does not say what it cleared: its latest session, unless another may be meant."""
        others = (s for s, _ in self.catalog.real() if s.agent == self.agent.name and s.id != self.event.session_id)
        latest = next(others, None)
        if latest is None:
            return None
        history = self._with_lineage(latest.read())
        ancestors = {reading.session_id for reading in history.readings}
        rival = next((session for session in others if session.id not in ancestors), None)
        if rival and latest.modified - rival.modified < _RIVAL_SECONDS:
            which = f"{self.agent.name} does not say whether {latest.id} or {rival.id} was cleared"
            raise Refusal("ambiguous_source", f"{which}. Use `daypack resume ID --to {self.agent.name}`.")
        return _whole(history)

    def _named(self, path: str | None, session_id: str | None) -> History:
        if path:
            return read_file(Path(path), session_id if self.agent.name == "opencode" else None)
        if session := self.catalog.ancestor(session_id or ""):
            return session
        raise Refusal("source_not_found", f"{self.agent.name} named no session of this project.")

    def _with_lineage(self, session: History) -> History:
        return join([session], self.catalog.ancestor)


def _whole(history: History) -> History:
    return replace(history, held=frozenset())


def _replied_since_summary(history: History) -> bool:
    kinds = (item.kind for item in reversed(history.occurrences[history.compacted :]))
    return next((kind for kind in kinds if kind != "user"), "summary") != "summary"


def _has_new_compaction(session: History) -> bool:
    """True once for each compaction."""
    summaries = [occurrence.ref for occurrence in session.occurrences if occurrence.kind == "summary"]
    seen = Memo("compacted", *session.session_ids, *summaries[-1:])
    if not summaries or seen.read():
        return False
    seen.leave("restored")
    return bool(seen.read())  # If it cannot be noted, every prompt would get the envelope again.
