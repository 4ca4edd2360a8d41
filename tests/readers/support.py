import json
import sqlite3
from contextlib import closing
from pathlib import Path

from daypack.sources.transcripts import read_bytes

SAMPLES = Path(__file__).parent / "samples"
THREAD = sorted((SAMPLES / "codex" / "0.177.3-thread").iterdir())
RULE = "Rule for this repo: money is always integer cents, never floats. Look at cart.py and run the check."


def lines(*records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def read(*records):
    return read_bytes(lines(*records))


def records_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def turns(history):
    return [(occurrence.kind, occurrence.text) for occurrence in history.occurrences]


def said(history):
    return [text for kind, text in turns(history) if kind == "user"]


def opencode_database(folder):
    path = folder / "opencode.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript((SAMPLES / "opencode" / "1.19.5-main.sql").read_text(encoding="utf-8"))
    return path
