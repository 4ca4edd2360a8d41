"""The one place where history text is changed. Every way out of the process passes through it."""

import re
from typing import NamedTuple

MASK = "[masked]"

# Every shape starts with a literal, which is quick to find. A repeat that can fail is bounded, or stops before
# the shape could start again, so hostile text scans in linear time. Where only a part is secret, it is the group.
_TOKEN = r"[A-Za-z0-9_-]"
_BASE64 = r"[A-Za-z0-9_+/~-]"
_WITH_DIGIT = r"(?=[A-Za-z_+/~-]{0,64}+\d)"
_QUOTE = r"""(?:\\?["'])"""
_IS = rf"{_QUOTE}? {{0,24}}+[=:] {{0,24}}+{_QUOTE}?"
_NO_PLACEHOLDER = r"(?![$<{*\[%])"
_NO_PATH = r"(?!~/|/(?:home|Users|root|etc|run|var|opt|tmp)/)"
_RANDOM = rf"(?={_BASE64}{{0,64}}?\d[A-Za-z]{{1,64}}+\d)"
_SECRET = rf"{_NO_PATH}{_WITH_DIGIT}({_BASE64}{{16,}}+(?:\.{_BASE64}++)*+=*+)(?!\()"


def _word(prefix: str, rest: str) -> str:
    """A token that starts a word. A written-out `\\n` before it, as in logged JSON, ends a word too."""
    return rf"{prefix}(?<![A-Za-mo-qsu-z0-9]{prefix})(?<![^\\][nrt]{prefix}){rest}"


def _key_named(*kinds: str) -> str:
    """The end of `api_key`, `apiKey` or `API-KEY`. To ignore case from the start would be several times slower."""
    names = "|".join(rf"(?<={kind}{joint}key)" for kind in kinds for joint in ("", "[_-]"))
    return rf"(?:key|Key|KEY)(?i:{names})"


_PRIVATE_KEYS = (
    # A key that was cut off has no END line: then its base64 lines are taken.
    r"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
    r"|(?:(?:\s|\\[nr])++(?:\d+[\t→])?[A-Za-z0-9+/=]{16,}+)++)",
    r"client-key-data: ([A-Za-z0-9+/=]{40,})",
    r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
)
_PROVIDER_KEYS = (
    rf"sk-(?:ant|proj)-{_WITH_DIGIT}{_TOKEN}{{40,}}",
    _word("sk-", rf"(?:(?:ant|proj|svcacct|admin|or)-{_TOKEN}{{16,}}|(?:\w{{1,12}}-)?[A-Za-z0-9]{{20}}{_TOKEN}*)"),
    _word("sk-", rf"{_WITH_DIGIT}{_TOKEN}{{32,}}"),
    _word("[sr]k_", "(?:live|test)_[A-Za-z0-9]{16,}"),
    r"whsec_[A-Za-z0-9+/=]{24,}",
    r"gh[pousr]_[A-Za-z0-9]{30,}",
    r"github_pat_\w{30,}",
    rf"gl(?:pat|rt|dt)-{_TOKEN}{{20,}}",
    r"x(?:ox[abeprs]|app)-[A-Za-z0-9-]{10,}",
    r"hooks(?:\.slack\.com/services|(?<=/api/webhooks)/\d{17,20})/([A-Za-z0-9/_-]{20,})",
    r"A(?:KIA|SIA)[A-Z0-9]{16}(?![A-Za-z0-9])",
    rf"AIza{_TOKEN}{{30,}}",
    rf"GOCSPX-{_TOKEN}{{20,}}",
    rf"ya29\.{_TOKEN}{{20,}}",
    *(_word(prefix, "[A-Za-z0-9]{30,}") for prefix in ("hf_", "npm_", "gsk_", "xai-", "pplx-", "r8_", "shpat_")),
    *(
        _word(prefix, rf"{_WITH_DIGIT}{_TOKEN}{{24,}}")
        for prefix in ("dop_v1_", "dckr_pat_", "lin_api_", "sb_secret_", "sbp_", "tskey-", r"hvs\.")
    ),
    rf"pypi-AgE{_TOKEN}{{30,}}",
    rf"SG\.{_TOKEN}{{20,64}}\.{_TOKEN}{{20,}}",
    rf":(?<=\d{{8}}:)(AA{_TOKEN}{{32,}})",  # a Telegram bot
    rf"eyJ(?<!{_TOKEN}eyJ){_TOKEN}{{8,}}+\.eyJ{_TOKEN}{{8,}}+\.{_TOKEN}*",
)
_IN_REQUESTS = (
    # A password may hold a bare `/`, `?` or `#`, but `host:8080/a@b` is a port and a path.
    rf"://[^\s/:@\[]*+:{_NO_PLACEHOLDER}(?!(?i:\d+|port)[/?#])"
    r"""([^\s/?#"'`]+|[^\s:@"'`]++(?<!/))@(?=[\w\[])(?!sha256:)""",
    r"://([A-Za-z0-9]{32,}+)@",
    rf"curl [^\n]{{0,120}}?(?:-u|--user) {_QUOTE}?[\w.@-]{{1,64}}+:{_NO_PLACEHOLDER}([^\s\"'\\]+)",
    r"[?&](?:sig|X-Amz-Signature)=([A-Za-z0-9%+/=]{32,})",
    r"Bearer (?=[A-Za-z_+/=.~-]{0,64}+\d)([A-Za-z0-9_+/=.~-]{20,})",
    rf"(?:uthorization|UTHORIZATION){_IS}(?i:basic|bearer|token) (?![a-z]{{1,15}}\b)([A-Za-z0-9_+/=.~-]{{12,}})",
)
_NAMED = (
    rf"{_key_named('api', 'access', 'secret', 'private', 'account')}(?:_BASE)?{_IS}{_SECRET}",
    rf"(?:TOKEN|SECRET|PASSWORD|PASSWD|client_secret|access_token|auth_token|refresh_token){_IS}{_SECRET}",
    # These are common in code, so the value must also look random. With no first letter, they match either case.
    *(rf"{name}{_IS}{_RANDOM}{_SECRET}" for name in ("oken", "ecret", "assword", "_KEY")),
    rf"(?:assword|ASSWORD)(?:=|{_IS}(?<=[\"'])){_NO_PLACEHOLDER}(?=[^\s\"'\\;,()\d]{{0,64}}+\d)"
    r"""([^\s"'`\\;,()]{6,128}+)(?!\()""",
)
_SHAPES = [re.compile(shape) for shape in (*_PRIVATE_KEYS, *_PROVIDER_KEYS, *_IN_REQUESTS, *_NAMED)]
_SURROGATE = re.compile("[\ud800-\udfff]")


class Outgoing(NamedTuple):
    text: str
    masked: int
    """Credentials that were masked."""
    replaced: int
    """Lone surrogates, which UTF-8 cannot hold, that became U+FFFD."""


def outgoing(text: str, *, mask: bool = True) -> Outgoing:
    masked = replaced = 0
    if not text.isascii():
        text, replaced = _SURROGATE.subn("\ufffd", text)
    if mask:
        for shape in _SHAPES:
            text, count = shape.subn(_mask, text)
            masked += count
    return Outgoing(text, masked, replaced)


def _mask(match: re.Match[str]) -> str:
    start, end = match.span(match.lastindex or 0)
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]
