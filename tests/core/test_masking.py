import pytest

from daypack import pack
from daypack_selectors.masking import outgoing
from daypack_selectors.search.refs import shown
from tests.support import history_of

BODY = "Ab3dEf6hIj9kLm2nOp5qRs8tUv1wXy4zAb3dEf6hIj9k"
PREFIXES = """sk- sk-ant-api03- sk-proj- sk-a1_ sk_live_ ghp_ github_pat_ glpat- glrt- xoxb- AIza hf_ pplx- r8_ shpat_
    dop_v1_ dckr_pat_ lin_api_ sb_secret_ sbp_ tskey-auth- hvs."""
KEY_START, KEY_END = (f"-----{edge} OPENSSH PRIVATE KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize("prefix", PREFIXES.split())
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
    "frame",
    [
        "aws_session_token = {}",
        '"SessionToken": "{}"',
        "AccountKey={};EndpointSuffix=core",
        "SECRET_KEY_BASE={}",
        "OPENAI_KEY={}",
        "API_KEY   = '{}'",
        'logged: \\"api_key\\": \\"{}\\"',
        "deploy --token={} now",
        "authorization: bearer {}",
        "client-key-data: {}",
        "https://{}@git.example/shop",
        "https://blob.example/a?sv=1&sig={}&se=2",
        "https://discord.com/api/webhooks/123456789012345678/{}",
    ],
)
def test_a_secret_is_known_by_what_stands_around_it(frame):
    assert outgoing(frame.format(BODY)) == (frame.format("[masked]"), 1, 0)


@pytest.mark.parametrize("password", ["hunter2", "S3cr3t!pass", "pa#ss/w0rd"])
@pytest.mark.parametrize(
    "frame",
    ["postgres://app:{}@db/shop", "PGPASSWORD={} psql", '"password": "{}"', "User=sa;Password={};", "curl -u me:{} x"],
)
def test_short_passwords_are_masked(frame, password):
    assert outgoing(frame.format(password)) == (frame.format("[masked]"), 1, 0)


@pytest.mark.parametrize("unit", ["api_key=1", "TOKEN=1", "password=1", "://a:", "curl ", "sk-", "eyJ", KEY_START])
def test_hostile_text_is_scanned_to_its_end(unit):
    """A shape that took quadratic time would need hours here."""
    assert outgoing(unit * (2**20 // len(unit)) + f".x( ghp_{BODY}").text.endswith("[masked]")


@pytest.mark.parametrize(
    "text",
    [
        "network_test_abcdefghijklmnopqrstuvwxyz",
        "PRIVATE_KEY=/home/dev/keys/id_ed25519",
        "secret: shop-ingress-tls-secret-v2",
        "token = decodeBase64UrlSafeToken(raw)",
        "connect(password=password)",
        "http://localhost:5173/@vite/client and http://shop:8080/a?to=me@example.org",
        "docker run -u 1000:1000 oci://registry:5000@sha256:abc",
        "Authorization: Basic authentication",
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
