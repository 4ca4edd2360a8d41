"""`daypack pack`."""

from typing import Annotated

from daypack.cli import options
from daypack.cli.histories import history_to_pack
from daypack.cli.output import say, write, write_json
from daypack.cli.parameters import Argument, Option
from daypack.cli.summary import summarise
from daypack.handoff.arms import arm_for
from daypack_selectors.packer import DEFAULT_ARM, DEFAULT_BUDGET, select


def command(
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="[SOURCE]...",
            help="A file, - for stdin, a session id or prefix, or sediment:ID. Default: this project's latest.",
        ),
    ] = None,
    task: options.Task = None,
    task_file: options.TaskFile = None,
    arm: options.ArmName = DEFAULT_ARM,
    budget: options.Budget = DEFAULT_BUDGET,
    max_items: options.MaxItems = None,
    fallback: options.FallbackArm = None,
    no_mask: options.NoMask = False,
    whole: options.Whole = False,
    project: options.WholeProject = False,
    as_json: options.AsJson = False,
    explain: Annotated[bool, Option("--explain", help="Show what was taken, what nearly was, and why.")] = False,
) -> None:
    """Write the envelope for a session to standard output."""
    options.check_stdin(task_file, sources or [])
    wanted = options.read_task(task, task_file)
    history, ranker = history_to_pack(sources or [], wanted, project=project)
    result = select(
        history,
        wanted,
        arm,
        budget,
        max_items=max_items,
        mask=not no_mask,
        fallback=fallback,
        whole=whole,
        configured=arm_for(arm, None, ranker, progress=say),
        configured_fallback=arm_for(fallback, None, ranker, progress=say),
    )
    if as_json:
        write_json(result.as_json())
    else:
        write(result.envelope)
    if explain:
        from daypack.cli.explain import print_explanation

        print_explanation(history, result, mask=not no_mask)
    say(summarise(result))
