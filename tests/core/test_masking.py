import pytest

from daypack import pack
from daypack_selectors.lookup import shown
from daypack_selectors.outgoing import outgoing
from tests.support import history_of

BODY = "Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4zAb3dEf6hIj9k"
KEY_START, KEY_END = (f"-----{edge} OPENSSH PRIVATE KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize(
    "prefix", ["sk-", "sk-ant-api03-", "sk-proj-", "sk_live_", "ghp_", "github_pat_", "glpat-", "xoxb-", "AIza", "hf_"]
)
def test_provider_keys_are_masked(prefix):
    assert outgoing(f"use '{prefix}{BODY}' here") == ("use '[masked]' here", 1, 0)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://app:hunter2@db.internal/shop", "postgres://app:[masked]@db.internal/shop"),
        ("redis://:p@ss@cache:6379", "redis://:[masked]@cache:6379"),
        ("id AKIA" + "Q7" * 8 + ".", "id [masked]."),
        (f"Authorization: Bearer {BODY}", "Authorization: Bearer [masked]"),
        (f"export STRIPE_SECRET={BODY}", "export STRIPE_SECRET=[masked]"),
        (f'{{"api_key": "{BODY}"}}', '{"api_key": "[masked]"}'),
        (f"eyJ{BODY}.eyJ{BODY}.{BODY}", "[masked]"),
        (f"key:\n{KEY_START}\n{BODY}\n{KEY_END}\nok", "key:\n[masked]\nok"),
        (f"{KEY_START}\n{BODY}\n{BODY}\n(cut off)", "[masked]\n(cut off)"),
        (f"logged\\nsk-{BODY}", "logged\\n[masked]"),
    ],
)
def test_only_the_secret_part_is_masked(text, expected):
    assert outgoing(text).text == expected


@pytest.mark.parametrize(
    "text",
    [
        "the task-runner-configuration-for-everything flag",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "http://localhost:8080/users/@me",
        "postgres://app:${DB_PASSWORD}@db/shop",
        "API_KEY = os.environ.get('API_KEY')",
        "Send a Bearer token with each request",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert outgoing(text) == (text, 0, 0)


def test_packing_and_showing_mask_unless_told_not_to():
    history = history_of(("user", f"my key is ghp_{BODY} \ud83d"))
    masked, bare = pack(history), pack(history, mask=False)
    assert "my key is [masked] \ufffd" in masked.envelope
    assert (masked.receipt.masked, masked.receipt.replaced) == (1, 1)
    assert BODY in bare.envelope
    assert (bare.receipt.masked, bare.receipt.replaced) == (0, 1)
    assert [item.text for item in shown(history)] == ["my key is [masked] \ufffd"]
