"""The fixtures that a plan names: finding them, and reading their tasks and histories."""

from collections.abc import Iterator
from pathlib import Path

from daypack.matrix.trees import files_in, tree_sha256
from daypack.sources.lineage import join
from daypack.sources.reading import read_bytes, read_file
from daypack_selectors.history import History
from daypack_selectors.refusal import Refusal
from daypack_validators.manifest import Task
from daypack_validators.workspace import Profile, Question, load_family, load_questions

_PACKAGE = Path(__file__).parent.parent
FIXTURES = _PACKAGE / "fixtures" if (_PACKAGE / "fixtures").is_dir() else _PACKAGE.parent.parent / "fixtures"
"""Inside the package in a wheel, and beside it in a clone."""


def find_plan(path: Path) -> Path:
    built_in = {plan.stem: plan for plan in sorted(FIXTURES.glob("plans/*.toml"))}
    found = path if path.is_file() else built_in.get(str(path).removesuffix(".toml"))
    if found is None:
        raise Refusal("invalid_plan", f"There is no file {path}. The built-in plans are: {', '.join(built_in)}.")
    return found


def find_folder(name: str, beside: Path) -> Path:
    """A folder relative to the plan, or else one that comes with Daypack."""
    for folder in (beside / name, FIXTURES / "tasks" / name, FIXTURES / name):
        if any((folder / file).is_file() for file in ("family.toml", "questions.toml")):
            return folder.resolve()
    raise Refusal("invalid_plan", f"There is no family or question set {name!r}, beside the plan or built in.")


def tasks_in(folder: Path) -> dict[str, Task]:
    return dict(_profiles(folder) if (folder / "family.toml").is_file() else _questions(folder))


def history_of(task: Task, folder: Path) -> History:
    """All that any arm may see. For a question, the lines after the cut are never even parsed."""
    if task.reference is None:
        return _history(load_family(folder).profiles[task.name])
    return _history(load_questions(folder).questions[task.name])


def _history(source: Profile | Question) -> History:
    return join([read_file(source.history) if isinstance(source, Profile) else read_bytes(source.transcript())])


def _profiles(folder: Path) -> Iterator[tuple[str, Task]]:
    family = load_family(folder)
    for profile in family.profiles.values():
        name = f"{family.name}-{profile.name}"
        task = Task(
            folder=family.name,
            name=profile.name,
            group=profile.name,
            cluster=name,
            version=family.version,
            split=family.split,
            prompt=profile.prompt,
            evidence=profile.labels.rule,
            stale=profile.labels.stale,
            workspace_sha256=tree_sha256(files_in(family.workspace)),
        )
        _history(profile)  # One that cannot be read is refused now.
        yield name, task


def _questions(folder: Path) -> Iterator[tuple[str, Task]]:
    questions = load_questions(folder)
    for question in questions.questions.values():
        task = Task(
            folder=folder.name,
            name=question.id,
            group=question.kind,
            cluster=question.session.stem,
            version=questions.version,
            prompt=question.question,
            evidence=question.evidence,
            reference=question.reference,
            after_cut=question.after_cut,
        )
        before = _history(question).occurrences
        visible = [task.prompt, *(occurrence.text for occurrence in before)]
        if any(quote in text for quote in task.after_cut for text in visible):
            raise Refusal("invalid_plan", f"The question {question.id} can see text that belongs after its cut.")
        yield question.id, task.model_copy(update={"refs": tuple(occurrence.ref for occurrence in before)})
