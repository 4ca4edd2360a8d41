"""The scripted model and selector of a rehearsal.

The model is a stand-in that knows the answers, and gives the right one exactly when its request holds the evidence.
That exercises every part of the driver, and says nothing about a real model. Its token counts are bytes over four.
"""

import json
import os
import re
from dataclasses import dataclass
from typing import Any

from daypack.matrix.gateway.servers import Received, Response, streamed
from daypack_selectors.arms import ARMS, arm_named
from daypack_selectors.arms.remote.arm import RemoteArm
from daypack_validators.schema.manifest import Prompts, Task
from daypack_validators.schema.plan import Model, PlanArm
from daypack_validators.schema.wire import Reply, Request, ToolCall
from daypack_validators.workspace import Family

_RULE = re.compile(r"\b(?:never|only|always|must|exactly|rule|or more)\b", re.IGNORECASE)
_NOTE = "I have read the file and listed the folder. Next: write it."
# A selector's client insists on a key. This variable gives the scripted one something that is no secret.
_STAND_IN_KEY = "DAYPACK_REHEARSAL_KEY"


def scripted_model(model: Model, url: str) -> Model:
    """The model's settings, pointed at the script that is served at `url`."""
    return model.model_copy(update={"base_url": url, "key_env": None})


def scripted_arm(arm: PlanArm, url: str) -> PlanArm:
    if arm.selector is None:
        return arm
    os.environ[_STAND_IN_KEY] = "rehearsal"
    moved = {"url": f"{url}/{arm.pack}", "agent": None, "key_env": _STAND_IN_KEY}
    return arm.model_copy(update={"selector": arm.selector.model_copy(update=moved)})


@dataclass(frozen=True)
class ScriptedModel:
    prompts: Prompts
    task: Task | None = None
    family: Family | None = None

    def __call__(self, received: Received) -> Response:
        body, tokens = json.loads(received.body), len(received.body) // 4
        # A selector's address starts with its arm's name.
        name = received.path.split("/")[1]
        if name in ARMS and isinstance(arm := arm_named(name), RemoteArm):
            return Response(200, [json.dumps(arm.rehearse(body, _worth, tokens)).encode()])
        request = Request.model_validate(body)
        said = self._say(request)
        calls = [] if isinstance(said, str) else [said.model_copy(update={"id": f"call_{len(request.messages)}"})]
        text = said if isinstance(said, str) else ""
        usage = {"prompt_tokens": tokens, "completion_tokens": len(text or calls[0].arguments) // 4 + 1}
        finish = "tool_calls" if calls else "stop"
        return streamed(Reply(model="scripted", text=text, tool_calls=calls, finish_reason=finish, usage={**usage}))

    def _say(self, request: Request) -> str | ToolCall:
        system, given = (message.text for message in request.messages[:2])
        step = sum(message.role == "assistant" for message in request.messages)
        if system == self.prompts.summary:
            return _users_words(given)[-600:] or "Nothing was said."
        if system == self.prompts.notes:
            return "Done" if step else _call("checkpoint", note=_users_words(given) or "Nothing new.")
        if system == self.prompts.review:
            packet = json.loads(given)
            return json.dumps({"score": 2 if packet["reference"] == packet["answer"] else 0, "reason": "Scripted."})
        if system == self.prompts.citation:
            return _citation(json.loads(given))
        if self.task is None:
            return "OK"
        informed = all(request.holds(quote) for quote in self.task.evidence)
        if self.family:
            return _coding_step(self.family, request, step, informed)
        if "search_history" in request.tool_names and not step and not informed:
            return _call("search_history", query=self.task.prompt)
        return str(self.task.reference) if informed else "What I was given does not say."


def _coding_step(family: Family, request: Request, step: int, informed: bool) -> str | ToolCall:
    historical = [check.name for check in family.checks.historical]
    ruleless = [mutant.path for mutant in family.mutants if mutant.fails in historical]
    uninformed = next(iter(ruleless), family.workspace / family.editable)
    solution = (family.reference if informed else uninformed).read_text(encoding="utf-8")
    if not request.tool_names:
        return f"```python\n{solution}```"
    looking = [_call("read", path=family.editable), _call("bash", command="ls"), _call("checkpoint", note=_NOTE)]
    writing = [
        _call("write", path=family.editable, content=solution),
        _call("bash", command=f"python3 {family.editable}"),
    ]
    # A note from before a handoff saves looking again.
    steps = writing if _NOTE in request.messages[1].text else looking + writing
    offered = [call for call in steps if call.name in request.tool_names]
    return offered[step] if step < len(offered) else "Done."


def _call(name: str, **arguments: str) -> ToolCall:
    return ToolCall(name=name, arguments=json.dumps(arguments))


def _users_words(turns: str) -> str:
    return "\n".join(re.findall(r"^\[user\]\n(.*?)(?=\n\n\[|\Z)", turns, re.DOTALL | re.MULTILINE))


def _citation(case: dict[str, Any]) -> str:
    finding = "supported" if case["answer"] == case["reference"] else "not_delivered"
    cited = {"history_refs": list(case["history"])[:1], "note_ids": list(case["notes"])[:1]}
    return json.dumps({"finding": finding, **cited, "explanation": "Scripted."})


def _worth(text: str) -> float:
    """The selector sees no labels: it likes short texts that sound like rules."""
    return 0.9 if len(text) < 600 and _RULE.search(text) else 0.1
