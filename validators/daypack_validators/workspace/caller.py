"""The program that calls a solution and reports its results. It is never told the expected ones.

It runs where no package is installed, so it uses the standard library alone.
"""

import json
import os
import resource
import runpy
import sys
from collections.abc import Callable
from pathlib import Path


def _outcome(function: Callable[..., object], arguments: list[object]) -> dict[str, object]:
    try:
        return {"returned": function(*arguments)}
    except Exception as error:
        return {"raised": [kind.__name__ for kind in type(error).__mro__]}


def main() -> None:
    request = json.load(sys.stdin)
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: request["output_bytes"]}
    if sys.platform == "linux":  # macOS refuses to limit address space.
        limits[resource.RLIMIT_AS] = request["memory_bytes"]
    for kind, limit in limits.items():
        resource.setrlimit(kind, (limit, limit))

    # What the solution prints goes the way of standard error, so it cannot spoil the report.
    with os.fdopen(os.dup(1), "w") as report:
        os.dup2(2, 1)
        sys.path[:0] = [str(Path(request["file"]).parent.resolve()), str(Path.cwd())]
        function = runpy.run_path(request["file"])[request["function"]]
        json.dump([_outcome(function, arguments) for arguments in request["calls"]], report)
    os._exit(0)


if __name__ == "__main__":
    main()
