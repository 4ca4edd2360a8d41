"""From a plan to a manifest."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from pydantic import ValidationError

import daypack
import daypack_selectors
import daypack_validators
from daypack.matrix.plan import fixtures
from daypack.matrix.plan.arms import settled
from daypack.matrix.plan.prompts import PROMPTS
from daypack.matrix.plan.slots import slots_of
from daypack.matrix.sandbox.commands import TESTED_PI, find_pi
from daypack_selectors.refusal import Refusal
from daypack_validators.schema.folder import INPUTS, MANIFEST, RunFolder, archived
from daypack_validators.schema.manifest import Code, Manifest, Task
from daypack_validators.schema.plan import MAX_SLOTS, Plan
from daypack_validators.schema.seals import as_file, sha256, write_with_seal
from daypack_validators.workspace.files import faults_of, read_toml


def freeze(
    plan_path: Path, out: Path, *, rehearsal: bool = False, model: str | None = None, base_url: str | None = None
) -> RunFolder:
    """Needs no key, agent or sandbox: it records what it finds, and the preflight holds a run to that."""
    manifest, archive = manifest_of(plan_path, rehearsal=rehearsal, model=model, base_url=base_url)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise Refusal("invalid_request", f"{out} is not an empty folder. A run is frozen once, into a new one.")
    write_with_seal(out, {MANIFEST: as_file(manifest), INPUTS: archive})
    return RunFolder(out)


def manifest_of(plan_path: Path, *, rehearsal: bool, model: str | None, base_url: str | None) -> tuple[Manifest, bytes]:
    """The manifest, and the archive of its fixtures."""
    plan_path = fixtures.find_plan(plan_path)
    plan = _settled(read_toml(plan_path, Plan), model, base_url)
    folders, tasks = _gather(plan, plan_path.parent)
    if (count := len(tasks) * len(plan.arms) * plan.repetitions) > MAX_SLOTS:
        raise Refusal("too_large", f"The plan has {count:,} slots; the limit is {MAX_SLOTS:,}.")
    archive = fixtures.archive(folders)
    manifest = Manifest(
        rehearsal=rehearsal,
        # Where the fixtures lay is no part of the experiment.
        plan=plan.model_copy(update={"tasks": tuple(f"{task.folder}:{task.name}" for task in tasks.values())}),
        code=this_code(),
        prompts=PROMPTS,
        tasks=tasks,
        inputs={name: sha256(data) for name, data in archived(archive).items()},
        slots=slots_of(plan, list(tasks)),
    )
    return manifest, archive


@cache
def this_code() -> Code:
    files = {}
    for package in (daypack, daypack_selectors, daypack_validators):
        root = Path(package.__path__[0])
        for path in sorted([*root.rglob("*.py"), *root.rglob("*.js")]):
            if path.relative_to(root).parts[0] != "fixtures":
                files[path.relative_to(root.parent).as_posix()] = path.read_bytes()
    return Code(version=version("daypack"), sha256=fixtures.tree_sha256(files))


def _settled(plan: Plan, model: str | None, base_url: str | None) -> Plan:
    """With nothing left to a default or to the environment."""
    stated = plan.model_dump()
    stated["model"] |= {"name": model, "version": None} if model else {}
    stated["model"] |= {"base_url": base_url} if base_url else {}
    if plan.agent.kind == "pi" and plan.agent.version is None:
        stated["agent"]["version"] = pi.version if (pi := find_pi()) else TESTED_PI
    try:
        named = Plan.model_validate(stated)
        return named.model_copy(update={"arms": {name: settled(name, arm, named) for name, arm in plan.arms.items()}})
    except ValidationError as error:
        raise Refusal("invalid_plan", faults_of(error)) from None


def _gather(plan: Plan, beside: Path) -> tuple[dict[str, Path], dict[str, Task]]:
    folders: dict[str, Path] = {}
    tasks: dict[str, Task] = {}
    for entry in plan.tasks:
        place, _, wanted = entry.partition(":")
        folder = fixtures.find_folder(place, beside)
        if folders.setdefault(folder.name, folder) != folder:
            raise Refusal("invalid_plan", f"Two of the plan's folders are named {folder.name}.")
        found = {name: task for name, task in fixtures.tasks_in(folder).items() if wanted in ("", task.name)}
        if not found:
            raise Refusal("invalid_plan", f"{place} has no profile or question {wanted!r}.")
        for name, task in found.items():
            if name in tasks:
                raise Refusal("invalid_plan", f"The plan names the task {name} twice.")
            if (task.reference is not None) != plan.asks_questions:
                raise Refusal("invalid_plan", f"The {plan.agent.kind} agent cannot take the task {name}.")
        tasks |= found
    return folders, tasks
