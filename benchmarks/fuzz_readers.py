"""Fuzzes the readers or the envelope parser with atheris, starting from pieces of the tests' samples.

Run from the repository root: uv run --with atheris python -m benchmarks.fuzz_readers transcripts|envelopes [SECONDS]
An input that breaks a check is saved in tests/readers/fuzzed/, where the tests run it from then on.
"""

import json
import random
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

import atheris

with atheris.instrument_imports(include=["daypack", "daypack_selectors.envelope_parser"]):
    from daypack.sources.formats.records import records_in
    from tests.readers import fuzz_checks, test_placement, test_saved_envelope

    SAMPLES = [path for path in Path("tests").rglob("*.json*") if "samples" in path.parts and path.is_file()]
    for sample in SAMPLES:  # Each reader is imported on first use, and only what is imported here is instrumented.
        fuzz_checks.check_transcript(sample.read_bytes())
    fuzz_checks.check_envelope(test_saved_envelope.WITH_EXCERPT.encode())

VALUES: list[Any] = [None, True, 0, -1, 1e308, 10**30, "", " ", "\ud800", "a b\n", [], {}, [None], [[]], [{}], ["a"]]
VALUES += [test_placement.ENVELOPE, "9999-12-31T23:59:59-23:00", "0001-01-01T00:00:00+23:00"]
_WINDOW = 5
_STRING_CHARACTERS = 500


def shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: shortened(item) for name, item in value.items()}
    if isinstance(value, list):
        return [shortened(item) for item in value[:8]]
    return value[:_STRING_CHARACTERS] if isinstance(value, str) else value


def transcript_seeds() -> Iterator[bytes]:
    for path in SAMPLES:
        with path.open("rb") as file:
            lines = [json.dumps(shortened(record)).encode() + b"\n" for record in records_in(file)]
        for start in range(1, len(lines), _WINDOW):
            yield b"".join([lines[0], *lines[start : start + _WINDOW]])


def envelope_seeds() -> Iterator[bytes]:
    tags = ("hook_context", "system-reminder", 'pasted_content id="1"', "stdin")
    wrapped = (f"Go.\n<{tag}>\n{test_placement.ENVELOPE}</{tag}>\nOn." for tag in tags)
    return (text.encode() for text in (*test_saved_envelope.FORMS.values(), test_saved_envelope.WITH_EXCERPT, *wrapped))


def places(value: Any) -> Iterator[tuple[Any, Any]]:
    """Each container within `value`, with each of its keys."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mutate_records(data: bytes, max_size: int, seed: int) -> bytes:
    """Changing bytes mostly gives what is not JSON, which no reader sees."""
    chance = random.Random(seed)
    try:
        records = [json.loads(line) for line in data.splitlines()]
    except (ValueError, RecursionError):
        records = []
    found = list(places(records))
    if not found or chance.random() < 0.1:
        return bytes(atheris.Mutate(data, max_size))
    (container, key), (source, name), step = chance.choice(found), chance.choice(found), chance.random()
    if step < 0.15:
        del container[key]
    elif step < 0.25:
        records.insert(chance.randrange(len(records) + 1), chance.choice(records))
    elif step < 0.45:
        container[key] = json.loads(json.dumps(source[name]))
    elif step < 0.7 and isinstance(container[key], str):
        text = container[key].encode(errors="replace")
        container[key] = atheris.Mutate(text, len(text) + 64).decode(errors="replace")
    else:
        container[key] = chance.choice(VALUES)
    return "".join(json.dumps(record) + "\n" for record in records).encode()[:max_size]


def keeping_failures(target: str, check: Callable[[bytes], None]) -> Callable[[bytes], None]:
    """Saves one input for each place that fails, and goes on."""
    seen: set[object] = set()

    def run(data: bytes) -> None:
        try:
            check(data)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (place := (frame.filename, frame.lineno)) not in seen:
                seen.add(place)
                fuzz_checks.FOUND.mkdir(exist_ok=True)
                (path := fuzz_checks.FOUND / f"{target}-{sha256(data).hexdigest()[:8]}").write_bytes(data)
                print(f"FAILED {path.name} at {place}: {error!r:.200}", flush=True)

    return run


if __name__ == "__main__":
    target, seconds = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 300
    of_records = target == "transcripts"
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(transcript_seeds() if of_records else envelope_seeds()):
            Path(corpus, str(number)).write_bytes(seed)
        options = [sys.argv[0], corpus, f"-max_total_time={seconds}", "-max_len=16384", "-timeout=20"]
        mutator = {"custom_mutator": mutate_records} if of_records else {}
        atheris.Setup(options, keeping_failures(target, fuzz_checks.CHECKS[target]), **mutator)
        atheris.Fuzz()
