"""No agent takes another's file, whichever line it starts at."""

import pytest

from daypack.sources.agent import agents
from daypack.sources.transcripts import read_file
from tests.readers.support import SAMPLES, records_of

FILES = sorted(path for path in SAMPLES.rglob("*.json*") if path.suffix in (".json", ".jsonl"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(SAMPLES)))
def test_a_file_and_each_of_its_records_are_claimed_by_their_own_agent_alone(path):
    own = path.relative_to(SAMPLES).parts[0]
    records = records_of(path) if path.suffix == ".jsonl" else []

    claims = {reader.name for record in records for agent in agents() if (reader := agent.reader_for(record))}

    assert claims <= {own}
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
