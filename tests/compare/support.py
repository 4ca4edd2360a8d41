"""What the tests of `compare` share."""

import json

from daypack.cli.commands.compare import command
from tests.support import ROOT, printed_by

EXAMPLE = ROOT / "fixtures" / "cases" / "example.jsonl"


def run(*arguments):
    """The command's standard output. It runs in this process, so a refusal is raised."""
    return printed_by(command, [*arguments, "--workers", 1])[0]


def compared(*arguments):
    return json.loads(run(*arguments, "--json"))


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_session(path, *turns):
    return write_lines(path, [{"role": role, "content": text} for role, text in turns])


def need(quote, kind="fact", supersedes=()):
    return {"kind": kind, "any_of": [{"quote": quote}], "supersedes": [{"quote": old} for old in supersedes]}


def case(name, needs, task="carry on", file="session.jsonl", lines=1000):
    return {"id": name, "file": file, "history_lines": lines, "task": task, "needs": needs}


def untimed(comparison):
    for row in comparison["results"]:
        del row["median_seconds"]
    for trial in (trial for found in comparison["cases"] for trial in found["trials"]):
        del trial["seconds"]
    return comparison
