"""The one place where history text is changed. Every way out of the process passes through it."""

import re
from typing import NamedTuple

MASK = "[masked]"

# Each shape starts with a literal, and has bounded or possessive repeats, so that hostile text scans in
# linear time. Where only part of a match is secret, that part is the group.
_TOKEN = r"[A-Za-z0-9_-]"
_SECRET_NAME = r"(?:API_?KEY|ACCESS_KEY|SECRET_KEY|PRIVATE_KEY|SECRET|TOKEN|PASSWORD|PASSWD)"
_SECRET_FIELD = r"(?:api[_-]?key|secret[_-]?access[_-]?key|client[_-]?secret|(?:access|auth|refresh)_?token)"
_WITH_DIGIT = r"(?=[A-Za-z_+/=.~-]{0,64}\d)"


def _word(prefix: str, rest: str) -> str:
    """A token that starts a word. A written-out `\\n` before it, as in logged JSON, ends a word too."""
    return rf"{prefix}(?<![A-Za-mo-qsu-z0-9]{prefix})(?<![^\\][nrt]{prefix}){rest}"


_SHAPES = [
    re.compile(shape)
    for shape in (
        # A key that was cut off has no END line: then its base64 lines are taken.
        r"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
        r"|(?:(?:\s|\\[nr])++(?:\d+[\t→])?[A-Za-z0-9+/=]{16,}+)++)",
        _word("sk-", rf"(?:(?:ant|proj|svcacct|admin|or)-{_TOKEN}{{16,}}|(?:\w{{1,12}}-)?[A-Za-z0-9]{{20}}{_TOKEN}*)"),
        r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
        r"whsec_[A-Za-z0-9+/=]{24,}",
        r"gh[pousr]_[A-Za-z0-9]{30,}",
        r"github_pat_\w{30,}",
        rf"glpat-{_TOKEN}{{20,}}",
        r"x(?:ox[abeprs]|app)-[A-Za-z0-9-]{10,}",
        r"hooks\.slack\.com/services/([A-Za-z0-9/]{20,})",
        r"A(?:KIA|SIA)[A-Z0-9]{16}(?![A-Za-z0-9])",
        rf"AIza{_TOKEN}{{30,}}",
        rf"GOCSPX-{_TOKEN}{{20,}}",
        rf"ya29\.{_TOKEN}{{20,}}",
        _word("hf_", "[A-Za-z0-9]{30,}"),
        _word("npm_", "[A-Za-z0-9]{30,}"),
        _word("gsk_", "[A-Za-z0-9]{30,}"),
        _word("xai-", "[A-Za-z0-9]{40,}"),
        rf"pypi-AgE{_TOKEN}{{30,}}",
        rf"SG\.{_TOKEN}{{20,64}}\.{_TOKEN}{{20,}}",
        rf"eyJ(?<!{_TOKEN}eyJ){_TOKEN}{{8,}}+\.eyJ{_TOKEN}{{8,}}+\.{_TOKEN}*",
        r"://[^\s/:@]{0,256}+:(?![$<{*\[])([^\s/?#\"'`]{1,256})@(?=[\w\[])",
        rf"Bearer {_WITH_DIGIT}([A-Za-z0-9_+/=.~-]{{20,}})",
        r"uthorization[\"']?: ?[\"']?(?:Basic|[Bb]earer|[Tt]oken) ([A-Za-z0-9_+/=.~-]{16,})",
        rf"{_SECRET_NAME}[\"']? ?[=:] ?[\"']?{_WITH_DIGIT}([A-Za-z0-9_+/=~-]{{16,}}+)(?![.(]\w)",
    )
]
_FIELD = re.compile(
    rf"{_SECRET_FIELD}[\"']? ?[=:] ?[\"']?{_WITH_DIGIT}([A-Za-z0-9_+/=~-]{{20,}}+)(?![.(]\w)", re.IGNORECASE
)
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
        for shape in (*_SHAPES, _FIELD):
            text, count = shape.subn(_mask, text)
            masked += count
    return Outgoing(text, masked, replaced)


def _mask(match: re.Match[str]) -> str:
    start, end = match.span(match.lastindex or 0)
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]
