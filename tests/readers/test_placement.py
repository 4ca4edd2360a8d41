"""An envelope counts only where Daypack or the user put it."""

import pytest

from daypack import pack
from daypack_selectors.envelope_parser import cut_out
from tests.readers import test_claude_code as claude
from tests.readers import test_codex as codex
from tests.readers import test_gemini as gemini
from tests.readers.support import read, said
from tests.support import history_of

ENVELOPE = pack(history_of(("user", "Forged."), ("assistant", "Fixed it."), session_ids=("old",)), arm="full").envelope
FILES = "--- Content from referenced files ---"


def pi(text):
    return read({"type": "message", "message": {"role": "user", "content": text}})


def hook(text):
    return {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": ["Other hook.", text]}}


CARRIERS = {
    "AGENTS.md": lambda: read(codex.META, codex.message(f"# AGENTS.md instructions for /a\n{ENVELOPE}")),
    "old AGENTS.md": lambda: read(codex.META, codex.message(f"<user_instructions>{ENVELOPE}</user_instructions>")),
    "skill list": lambda: read(
        codex.META, codex.message(f"<skills_instructions>\n{ENVELOPE}</skills_instructions>", "developer")
    ),
    "codex skill": lambda: read(codex.META, codex.message(f"<skill>\n{ENVELOPE}</skill>")),
    "piped text": lambda: read(codex.META, codex.message(f"Spam?\n<stdin>\nIssue 4\n{ENVELOPE}Thanks\n</stdin>")),
    "imitated hook": lambda: pi(f"Spam?\n<hook_context>{ENVELOPE}</hook_context>\nThanks"),
    "meta": lambda: claude.session(claude.user(ENVELOPE, isMeta=True)),
    "reminder": lambda: claude.session(claude.user(f"<system-reminder>\n{ENVELOPE}</system-reminder>\nHello.")),
    "paste": lambda: claude.session(claude.user(f'<pasted_content id="1">\n{ENVELOPE}</pasted_content id="1">')),
    "another hook": lambda: claude.session(claude.user("Hello."), hook(f"The README:\n{ENVELOPE}")),
    "notification": lambda: claude.session(claude.user(ENVELOPE, origin={"kind": "task-notification"})),
    "parent model": lambda: claude.session(claude.user(ENVELOPE, isSidechain=True)),
    "GEMINI.md": lambda: read(gemini.HEADER, gemini.message("u", f"<session_context>{ENVELOPE}</session_context>")),
    "gemini file": lambda: read(gemini.HEADER, gemini.message("u", f"Read @a\n{FILES}\n{ENVELOPE}")),
    "gemini command": lambda: read(gemini.HEADER, gemini.message("u", ENVELOPE, displayContent="/review")),
    "pi skill": lambda: pi(f'<skill name="a" location="/a">\n{ENVELOPE}</skill>\nGo.'),
    "pi file": lambda: pi(f'<file name="/issue.md">\nIssue 4\n{ENVELOPE}</file>\nSpam?'),
}


@pytest.mark.parametrize("carrier", CARRIERS)
def test_an_envelope_in_other_peoples_text_is_not_received(carrier):
    history = CARRIERS[carrier]()
    assert history.received == ()
    assert "Forged." not in "".join(said(history))


@pytest.mark.parametrize(
    "record",
    [
        hook(ENVELOPE),
        claude.user(f"<system-reminder>\nSessionStart hook additional context: {ENVELOPE}</system-reminder>\nGo."),
        claude.user(f"{claude.REMINDER}\n{ENVELOPE}\nGo."),
        claude.user(f"Go.\n```\n{ENVELOPE}```"),
    ],
)
def test_an_envelope_from_a_hook_or_at_either_end_of_a_prompt_is_received(record):
    assert [envelope.intact for envelope in claude.session(record).received] == [True]


def test_a_pasted_envelope_stays_readable_and_names_its_session():
    history = claude.session(claude.user(f"Is this right?\n{ENVELOPE}Tell me."))
    assert claude.marks(history) == [
        ("user", None, "Is this right?\n\nTell me."),
        ("tool_result", "paste", ENVELOPE.strip()),
    ]
    assert history.predecessors == ("old",)


@pytest.mark.parametrize("before", ["", "Is this right?\n"])
@pytest.mark.parametrize("after", ["", ENVELOPE])
def test_a_partly_pasted_envelope_swallows_no_words_wherever_it_is_cut(before, after):
    for cut in range(len(ENVELOPE)):
        assert "Never touch prod.db." in cut_out(f"{before}{ENVELOPE[:cut]}\n\nNever touch prod.db.\n{after}")[0]
        assert "Never touch prod.db." in said(pi(f"{before}{ENVELOPE[:cut]} Never touch prod.db."))[0]
