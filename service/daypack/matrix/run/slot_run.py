"""One slot's work: write from the history if the arm says so, pack, run the agent, and judge what it leaves."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from daypack.matrix.gateway import chat
from daypack.matrix.gateway.gate import Gate
from daypack.matrix.gateway.history_tools import Toolbox
from daypack.matrix.plan.arms import packed
from daypack.matrix.plan.fixtures import files_in, history_of, tree_sha256
from daypack.matrix.run.records import ending_of
from daypack.matrix.sandbox.agent import SandboxedAgent
from daypack.sources.lineage import join
from daypack.sources.transcripts import read_bytes
from daypack_selectors.history import History
from daypack_selectors.occurrence import Occurrence
from daypack_selectors.search.refs import shown
from daypack_validators.schema.manifest import Manifest, Task
from daypack_validators.schema.plan import PlanArm, Purpose
from daypack_validators.schema.trace import Conversation, Trace, TracedEnvelope, WrittenNote
from daypack_validators.workspace import judge, load_family


class _Stopped(Exception):
    """The slot cannot go on. Its last conversation says why."""


@dataclass
class SlotRun:
    """Everything that happens goes into `trace` at once, so that a failure loses nothing."""

    manifest: Manifest
    task: Task
    arm: PlanArm
    scratch: Path
    """Holds the unpacked fixtures, under `inputs`."""
    replayed: Sequence[TracedEnvelope] = ()
    """What an earlier run of the slot packed, to use again."""
    trace: Trace = field(default_factory=Trace)
    started: float = field(default_factory=time.monotonic)

    def run(self) -> None:
        history = history_of(self.task, self._folder)
        sandboxed = None if self.manifest.plan.asks_questions else self.sandboxed()
        try:
            with suppress(_Stopped):
                if sandboxed:
                    self._code(sandboxed, history, self._remembered(history))
                else:
                    self._answer(history, self._remembered(history))
        finally:
            if sandboxed:
                self._judge(sandboxed)

    def sandboxed(self) -> SandboxedAgent:
        family = load_family(self._folder)
        workspace = shutil.copytree(family.workspace, self.scratch / "workspace")
        self.trace.workspace_before = tree_sha256(files_in(workspace))
        return SandboxedAgent(self.manifest, family, workspace, self.scratch / "home")

    def gate(
        self, purpose: Purpose, packed: TracedEnvelope | None, prompt: str, tools: Sequence[str], calls: int
    ) -> Gate:
        conversation = Conversation(purpose=purpose, packed=packed, prompt=prompt, tools=tuple(tools), call_limit=calls)
        self.trace.conversations.append(conversation)
        if packed and packed.refusal:
            raise _Stopped
        plan = self.manifest.plan
        withheld = self.task.withheld_from(purpose)
        return Gate(plan.model_for(purpose), conversation, self.started + plan.limits.seconds, withheld)

    @property
    def _folder(self) -> Path:
        return self.scratch / "inputs" / self.task.folder

    def _pack(self, history: History) -> TracedEnvelope:
        done = sum(conversation.packed is not None for conversation in self.trace.conversations)
        if done < len(self.replayed):
            return self.replayed[done]
        return packed(history, self.task.prompt, self.arm, self.manifest.plan.budget)

    def _remembered(self, history: History) -> History:
        """What the envelope is packed from: the history, or what the model writes of it without seeing the task."""
        prompts, limits, notes = self.manifest.prompts, self.manifest.plan.limits, self.trace.notes
        if self.arm.writes == "summary":
            gate = self.gate("summary", None, as_text(history), (), 1)
            notes.append(WrittenNote(id="summary-1", text=gate.ask(chat.opening(gate, prompts.summary)).reply.text))
            _require_result(gate)
            tail = [occurrence for occurrence in history.occurrences if occurrence.kind != "summary"]
            return replace(history, occurrences=[Occurrence(notes[0].id, "summary", notes[0].text), *tail], compacted=0)
        if self.arm.writes == "notes":
            for batch in batches(history, limits.batch_turns):
                so_far = "\n".join(f"- {note.text}" for note in notes) or "(none)"
                prompt = f"Your notes so far:\n{so_far}\n\nThe next turns:\n{as_text(batch)}"
                gate = self.gate("notes", None, prompt, ["checkpoint"], limits.note_rounds)
                toolbox = Toolbox(["checkpoint"], batch, notes)
                chat.use_tools(gate, chat.opening(gate, prompts.notes), toolbox, limits.note_rounds)
                _require_result(gate)
            return History([Occurrence(note.id, "note", note.text) for note in notes])
        return history

    def _answer(self, history: History, remembered: History) -> None:
        limits = self.manifest.plan.limits
        calls = (limits.tool_rounds if self.arm.tools else 0) + 1 + limits.continuations
        gate = self.gate("task", self._pack(remembered), self.task.prompt, self.arm.tools, calls)
        self.trace.segments = chat.answer(gate, Toolbox(self.arm.tools, history, self.trace.notes), self.manifest)

    def _code(self, sandboxed: SandboxedAgent, history: History, remembered: History) -> None:
        limits, tools = self.manifest.plan.limits, (*self.manifest.plan.agent.tools, *self.arm.tools)
        calls = limits.handoff_after or limits.model_calls
        gate = self.gate("task", self._pack(remembered), self.task.prompt, tools, calls)
        sandboxed.work(gate, Toolbox(self.arm.tools, history, self.trace.notes))
        if limits.handoff_after is None or ending_of(gate.conversation) != "call_limit":
            return
        # The first session's envelope came from `remembered`, which is joined whole.
        first = replace(read_bytes(sandboxed.transcript()), received=())
        prompt = f"{self.manifest.prompts.resume}\n\n{self.task.prompt}"
        gate = self.gate("resume", self._pack(join([remembered, first])), prompt, tools, limits.model_calls - calls)
        fresh = replace(sandboxed, home=self.scratch / "resumed-home")
        fresh.work(gate, Toolbox(self.arm.tools, join([history, first]), self.trace.notes))

    def _judge(self, sandboxed: SandboxedAgent) -> None:
        family, trace = sandboxed.family, self.trace
        before, after = files_in(family.workspace), files_in(sandboxed.workspace)
        changed = {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
        trace.workspace_after = tree_sha256(after)
        trace.other_files_changed = sorted(changed - {family.editable})
        trace.solution = after[family.editable].decode(errors="replace") if family.editable in after else None
        trace.verdict = judge(family, sandboxed.workspace, isolated=self.manifest.plan.agent.isolation != "none")


def as_text(history: History) -> str:
    return "\n\n".join(f"[{item.kind}]\n{item.text}" for item in shown(history) if item.kind != "reasoning")


def batches(history: History, turns: int) -> Iterator[History]:
    """A turn starts with each message of the user's."""
    occurrences = history.occurrences
    starts = [0, *[n for n, item in enumerate(occurrences) if item.kind == "user"][turns::turns], len(occurrences)]
    return (History(occurrences[start:end]) for start, end in pairwise(starts))


def _require_result(gate: Gate) -> None:
    if ending_of(gate.conversation) not in ("completed", "output_limit", "call_limit"):
        raise _Stopped
