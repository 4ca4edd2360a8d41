"""No agent takes another's file, whichever line it starts at."""

import pytest

from daypack.sources.agent import agents
from daypack.sources.transcripts import read_file
from daypack_selectors.refusal import Refusal
from tests.readers.support import SAMPLES, read, records_of

FILES = sorted(path for path in SAMPLES.rglob("*.json*") if path.suffix in (".json", ".jsonl"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(SAMPLES)))
def test_a_file_and_each_of_its_records_go_to_their_own_agent(path):
    own = path.relative_to(SAMPLES).parts[0]
    records = records_of(path) if path.suffix == ".jsonl" else []

    readers = (next(filter(None, (agent.reader_for(record) for agent in agents())), None) for record in records)

    assert {reader.name for reader in readers if reader} <= {own}
    assert read_file(path).readings[0].format == own


@pytest.mark.parametrize(
    "message",
    [
        {"role": "user", "content": "Go."},
        {"role": "user", "parts": [{"text": "Go."}]},
        {"type": "human", "data": {"content": "Go."}},
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Go."}]},
    ],
)
def test_no_agent_claims_a_plain_message(message):
    assert [agent.name for agent in agents() if agent.reader_for(message)] == []


DROID = [
    {"type": "session_start", "id": "s", "title": "Round prices", "version": 2, "cwd": "/shop"},
    {"type": "message", "id": "1", "message": {"role": "user", "content": [{"type": "text", "text": "Round them."}]}},
    {"type": "compaction_state", "summaryText": "Prices are to be rounded."},
]


@pytest.mark.parametrize(
    "records",
    [DROID, DROID[1:], [{"type": "user", "uuid": "1", "message": {"body": "Round them."}}]],
    ids=["Factory Droid", "without its header", "Claude Code's outer fields"],
)
def test_a_file_that_only_looks_like_an_agents_is_refused(records):
    with pytest.raises(Refusal, match="is JSON, but not a session of"):
        read(*records)
