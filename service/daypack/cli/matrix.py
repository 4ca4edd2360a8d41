"""`daypack matrix`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from daypack.cli.output import say, write
from daypack_selectors.refusal import Refusal

if TYPE_CHECKING:
    from daypack_validators.folder import RunFolder

command = typer.Typer(no_args_is_help=True, help="Freeze, run, audit and report an experiment with a real agent.")

PlanFile = Annotated[Path, typer.Argument(metavar="PLAN", help="A TOML plan, or the name of a built-in one.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that `freeze` wrote.")]
SlotId = Annotated[str, typer.Argument(metavar="SLOT", help="As TASK.ARM.REPETITION.")]
Rehearsal = Annotated[bool, typer.Option("--rehearsal", help="Use scripted models and selectors: no key, no cost.")]
ModelName = Annotated[str | None, typer.Option("--model", help="In place of the plan's model.")]
BaseUrl = Annotated[str | None, typer.Option("--base-url", help="In place of the plan's OpenAI-compatible endpoint.")]


@command.command()
def freeze(
    plan: PlanFile,
    out: Annotated[Path, typer.Option("--out", help="A new folder for the run.")],
    rehearsal: Rehearsal = False,
    model: ModelName = None,
    base_url: BaseUrl = None,
) -> None:
    """Fix a plan in a manifest, and print the manifest's SHA-256."""
    from daypack.matrix import freezing

    with _refusing():
        folder = freezing.freeze(plan, out, rehearsal=rehearsal, model=model, base_url=base_url)
    manifest = folder.manifest
    write(f"{folder.sha256}\n")
    say(f"froze {len(manifest.slots)} slots of {manifest.plan.name}{' as a rehearsal' if rehearsal else ''} in {out}")
    if manifest.plan.agent.kind == "pi" and manifest.plan.agent.version is None:
        say("found no pi on PATH, so this manifest cannot run: install pi, or set agent.version, and freeze again")


@command.command()
def run(
    directory: Folder,
    scheduler: Annotated[str | None, typer.Option("--scheduler", help="Run the slots on this Dask cluster.")] = None,
) -> None:
    """Run the slots that have not been started. Safe to repeat after a crash."""
    from daypack.matrix import driver

    with _opened(directory) as folder:
        driver.run(folder, say, scheduler)
    say(f"all {len(folder.manifest.slots)} slots have ended; next: daypack matrix report {directory}")


@contextmanager
def _opened(directory: Path) -> Iterator["RunFolder"]:
    from daypack_validators.folder import RunFolder

    with _refusing():
        yield RunFolder(directory)


@contextmanager
def _refusing() -> Iterator[None]:
    """The validators stand alone, so their errors become refusals here."""
    from daypack_validators.folder import RunError
    from daypack_validators.sandbox import SandboxError
    from daypack_validators.workspace import FixtureError

    try:
        yield
    except RunError as error:
        raise Refusal(error.reason, str(error)) from None
    except FixtureError as error:
        raise Refusal("invalid_plan", str(error)) from None
    except SandboxError as error:
        raise Refusal("preflight_failed", str(error)) from None
    except OSError as error:
        raise Refusal("invalid_request", f"Cannot use {error.filename}: {error.strerror}.") from None
