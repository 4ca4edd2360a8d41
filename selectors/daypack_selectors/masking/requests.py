"""Credentials that are known by their place in a URL, a header or a command."""

from collections.abc import Iterator

from daypack_selectors.masking.scan import QUOTE, Scan, Span

_NO_PLACEHOLDER = r"(?![$<{*\[%])"
# Daypack writes a list of arguments with commas between them.
_SPACE = rf"{QUOTE}?,? {{1,4}}{QUOTE}?"
_SAME_COMMAND = r"(?:[^\n|;&]|(?<=\\)\n){0,200}?"
# The password: one argument of the command.
_WORD = rf"{_NO_PLACEHOLDER}((?:[^\s\"'`\\,\]]|,(?! ))+)"
_USER_THEN = rf"{QUOTE}[\w.@-]{{1,64}}{QUOTE}, ?{QUOTE}"
# Each is a literal to look for, and a pattern whose last group is the secret.
_SHAPES = (
    # A password may hold a bare `/`, `?` or `#`, but `host:8080/a@b` is a port and a path.
    (
        b"://",
        rf"://[^\s/:@\[]{{0,256}}:{_NO_PLACEHOLDER}(?!(?i:\d+|port)[/?#])"
        r"""([^\s/?#"'`]{1,2048}|[^\s:@"'`]{1,256}(?<!/))@(?=[\w\[])(?!sha256:)|://([A-Za-z0-9]{32,256})@""",
    ),
    (b"sig=", r"[?&]sig=([A-Za-z0-9%+/=]{32,})"),
    (b"-signature=", r"-Signature=([A-Za-z0-9%+/=]{32,})"),
    (b"hooks.slack.com", r"hooks\.slack\.com/(?:services|triggers|workflows)/([A-Za-z0-9/_-]{20,})"),
    (b"/api/webhooks/", r"/api/webhooks/\d{17,20}/([A-Za-z0-9/_-]{20,})"),
    (b"bearer ", r"Bearer {1,24}(?=[A-Za-z_+/=.~-]{0,64}\d)([A-Za-z0-9_+/=.~-]{20,})"),
    (
        b"authorization",
        r"""(?i:authorization(?:[\s"'`\\\]:=>,]|value){1,24}(?:basic|bearer|token|apikey|bot)) """
        r"(?![a-z]{1,15}\b|[A-Z_]+\b)([A-Za-z0-9_+/=.~-]{12,})",
    ),
    (b"curl", rf"curl,? {_SAME_COMMAND}(?<![\w-])(?:-u|--user)(?:{_SPACE}|=)?[\w.@-]{{1,64}}:{_WORD}"),
    (b"mysql", rf"mysql\w{{0,8}},? {_SAME_COMMAND}(?<![\w-])-p{QUOTE}?(?!\d+:\d){_WORD}"),
    (b"mariadb", rf"mariadb[\w-]{{0,8}},? {_SAME_COMMAND}(?<![\w-])-p{QUOTE}?(?!\d+:\d){_WORD}"),
    (b"mongo", rf"mongo(?:sh|dump|restore)?,? {_SAME_COMMAND}(?<![\w-])-p{_SPACE}(?!\d+:\d){_WORD}"),
    (b"sqlcmd", rf"sqlcmd,? {_SAME_COMMAND}(?<![\w-])-P{_SPACE}{_WORD}"),
    (b"--password-stdin", rf"echo (?:-n )?{QUOTE}?{_WORD}{QUOTE}? ?\|{_SAME_COMMAND}--password-stdin"),
    (b"convertto-securestring", rf"ConvertTo-SecureString (?:-String )?{QUOTE}{_WORD}"),
    (b"auth=(", rf"auth=\({_USER_THEN}{_WORD}"),
    (b"basicauth(", rf"BasicAuth\({_USER_THEN}{_WORD}"),
    (b"sshpass", rf"sshpass,? -p(?:{_SPACE})?{_WORD}"),
    (b" login", rf"(?:docker|podman|az|registry),? login,? {_SAME_COMMAND}(?<![\w-])-p{_SPACE}{_WORD}"),
    (b"redis-cli", rf"redis-cli,? {_SAME_COMMAND}(?<![\w-])-a{_SPACE}{_WORD}"),
    (b"identified by", rf"(?i:identified by) '{_NO_PLACEHOLDER}([^'\n]{{1,128}})'"),
    (b"client-key-data", r"client-key-data: ([A-Za-z0-9+/=]{40,})"),
)
LITERALS = [literal for literal, _ in _SHAPES]


def find(scan: Scan) -> Iterator[Span]:
    for literal, shape in _SHAPES:
        if literal in scan.places and (literal != b"://" or "@" in scan.text):
            yield from scan.spans(literal, shape)
