"""Values that are given to a name such as `password` or `API_KEY`, in any language, settings file or command."""

from collections.abc import Iterator
from functools import lru_cache
from re import Match
from typing import Literal

from daypack_selectors.masking.scan import QUOTE, Scan, Span, compiled, looks_generated

Sensitivity = Literal["password", "key", "possible"]
"""How sure the name makes a secret. The less sure, the more the value must look generated."""

LITERALS = (b"pass", b"pwd", b"secret", b"token", b"key", b"credential", b"auth")
_NAME_ENDS: dict[Sensitivity, str] = {
    "password": r"(?:pass(?:word|wd|phrase)|_pass|_pwd|^pwd|requirepass)\d?$",
    "key": r"(?:(?:api|access|secret|private|account|auth|app|license|master|signing|encryption)_?key(?:_base)?"
    r"|secret|(?:access|auth|api|refresh|bearer|bot|session)_?token)\d?$",
    # A lone `key`, or one that names a row or a public half, is no secret.
    "possible": r"^(?!.*(?:_(?:id|ids|url|uri|file|path|name|hash|sha\d*)$|public|cache|idempoten|page|next))"
    r".*(?:token|secret|pass(?:word|wd|$)|credentials?$|_key$|_auth$|^auth$)",
}
_GIVEN = rf"""(?x) [\w-]{{0,32}} (?![\w-]) (?P<closed> {QUOTE} \]? )?
    (?P<how>
        [ \t]{{0,24}} (?: (?: :\ ?&?[\w\[\]|.\ ]{{1,24}}? | \ string | \[\] ) \ (?==) )?  # a type
        (?: := | => | \?= | =(?!=) | :(?![:=]) )
      | ,?\s{{1,24}} (?:\d{{1,6}}[\t→]\s{{0,24}})? {QUOTE}? [Vv]alue {QUOTE}? \ ?[:=]  # a name, then its value
      | > | , | \( | [ \t]
    )
    [ \t]{{0,24}} (?: \[ (?!masked) )?
    (?: [bru@]? (?P<quote>{QUOTE}) (?P<quoted> (?:(?!(?P=quote))[^\n]){{1,256}} ) (?P=quote)
      | {QUOTE}? (?P<bare> (?: [^\s"'`\\,;&<>(){{}}\[\]] | [&,;](?=[^\s=]{{1,64}}(?:\s|$)) ){{1,4096}} ) )"""
_PLACEHOLDER = r"(?i:^[<{*\[%(-]|^\$[{(]|^\$[a-z_]+\d?$|\.\.\.|…|x{6}|\*{3}|\$\{|\{\{)"
_PATH = r"^(?:~|\.\.?|/(?:home|Users|root|etc|run|var|opt|tmp|usr|mnt|app|work\w*))/|/.*\.\w{2,4}$|://"
_WORDS_OF_CODE = frozenset(
    [
        "string",
        "str",
        "true",
        "false",
        "none",
        "null",
        "undefined",
        "required",
        "optional",
        "text",
        "hidden",
        "redacted",
    ]
)
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_LONGEST_NAME = 48


def find(scan: Scan) -> Iterator[Span]:
    for keyword in LITERALS:
        done = 0
        for start in scan.places.get(keyword, ()):
            if start < done or not (given := compiled(_GIVEN).match(scan.text, start)):
                continue
            span = given.span("quoted" if given["quoted"] else "bare")
            if span[1] - span[0] >= 4 and _holds_secret(scan, given):
                yield span
                done = span[1]
            elif span[1] - span[0] > 2 * _LONGEST_NAME:
                done = span[1] - _LONGEST_NAME


def _holds_secret(scan: Scan, given: Match[str]) -> bool:
    value, how = given["quoted"] or given["bare"], given["how"]
    if how in (" ", "\t") and not given["quoted"] and value.isalpha() and value[1:].islower():
        return False  # prose
    end = given.start("closed") if given["closed"] else given.start("how")
    before = scan.text[max(0, end - _LONGEST_NAME) : end]
    name = before[len(before.rstrip(_NAME_CHARACTERS)) :]
    sensitivity = _sensitivity(name)
    if sensitivity is None or not _assigns(before.removesuffix(name), name, given) or _is_reference(scan, given):
        return False
    # In a variable or a flag, what follows is a literal. Elsewhere a bare word may be code.
    literal = bool(given["quoted"]) or how == ">" or (how in ("=", ":") and (name.isupper() or name.startswith("-")))
    if sensitivity == "password":
        return _is_password(value, literal=literal, spaces=name.lower().endswith("phrase"))
    if not compiled(r"[A-Za-z0-9_+/=.~:|!@#$%^&*?-]+").fullmatch(value) or value.isdigit():
        return False
    if sensitivity == "key" or (name.isupper() and name.endswith("TOKEN")):
        has_digit = any(map(str.isdigit, value))
        if literal and has_digit and compiled(r"[A-Za-z0-9]{16}").search(value):
            return True
        shortest = 20 if not has_digit else 8 if literal or _is_strewn(value) else 16
        return len(value) >= shortest and looks_generated(value)
    return compiled(r"[A-Za-z0-9]{12}").search(value) is not None and len(value) >= 16 and looks_generated(value)


@lru_cache(maxsize=4096)
def _sensitivity(name: str) -> Sensitivity | None:
    snake = compiled(r"(?<=[a-z0-9])(?=[A-Z])|-").sub("_", name.lstrip("-")).lower()
    return next((level for level, ending in _NAME_ENDS.items() if compiled(ending).search(snake)), None)


def _assigns(before: str, name: str, given: Match[str]) -> bool:
    """A space, a comma or a bracket gives a value only in some places."""
    how, value = given["how"], given["quoted"] or given["bare"]
    if how == ":" and name.isupper() and before.endswith(("$", "${")):
        return False  # the shell reads the variable here
    if how == ">":
        return given.string.startswith("</", given.end())
    if how == "(":
        return bool(given["quoted"]) and name.startswith(("set", "with", "Set", "With"))
    if how == ",":
        is_call = bool(given["closed"] and given["quoted"]) and before.rstrip("\"'\\ ").endswith("(")
        return name.startswith("-") or (is_call and _sensitivity(value[-_LONGEST_NAME:]) is None)
    if how in (" ", "\t"):
        is_setting = name.startswith("-") or before.endswith(("ENV ", "set ", "setenv ")) or name == "requirepass"
        return is_setting or (name.isupper() and given["quote"] == "'") or (value.isalnum() and _is_strewn(value))
    return True


def _is_reference(scan: Scan, given: Match[str]) -> bool:
    """The value stands for a secret, or says where one is."""
    value = given["quoted"] or given["bare"]
    if compiled(_PLACEHOLDER).search(value) or compiled(_PATH).search(value) or value.lower() in _WORDS_OF_CODE:
        return True
    if given["quoted"]:
        return False
    follower = scan.text[given.end() : given.end() + 1]
    is_call = follower in ("(", "[", "<", "{") and given["how"] != ">"
    is_name = compiled(r"[&!]?[A-Za-z_]\w*(?:(?:\??\.|::|->)\w+)*[!.]?").fullmatch(value) is not None
    return is_name and (is_call or ("." in value.rstrip(".") and not _is_strewn(value)))


def _is_password(value: str, *, literal: bool, spaces: bool) -> bool:
    if " " in value:
        return spaces or _is_strewn(value)
    if not compiled(r"[A-Za-z0-9]").search(value):
        return False
    is_word = compiled(r"[^\W\d]+(?:[-_/.][^\W\d]+)*[.:?]?").fullmatch(value) is not None
    if compiled(r"(?i:pass|pwd|secret)").search(value) and (is_word or (not literal and "_" in value)):
        return False  # another name for the same thing
    if literal:
        return not (is_word and value.isupper())
    if is_word:
        return len(value) >= 12 and value.isascii() and value.isalpha() and looks_generated(value)
    return len(value) >= 6 and value.isascii()


def _is_strewn(value: str) -> bool:
    """Digits stand between its letters, as in no word or name."""
    return len(value) >= 8 and len(compiled(r"[A-Za-z]\d+(?=[A-Za-z])").findall(value)) >= 2
