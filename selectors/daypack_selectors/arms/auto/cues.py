"""The words by which people state rules, correct themselves, agree and report trouble, in a dozen languages."""

import re
from typing import NamedTuple

from daypack_selectors.search.terms import terms

_WORD = re.compile(r"\w+")
_CLAUSE = re.compile(r"(?:^|[.!?:;,\n]|please )[^\w.!?:;,\n]*+(\w[^.!?:;,\n]{0,24})", re.IGNORECASE)
_OPTION = re.compile(r"^\W{0,4}(?:2|B|Option 2)\W", re.MULTILINE | re.IGNORECASE)
_LONGEST_READ = 20_000


class _Cues:
    """Spaced cues match whole words; the others, from scripts without spaces, match anywhere."""

    def __init__(self, spaced: str, unspaced: str = "") -> None:
        self._phrases: dict[str, list[list[str]]] = {}
        for cue in spaced.split(","):
            self._phrases.setdefault(cue.split()[0], []).append(cue.split())
        self._fragments = unspaced.split()

    def starts(self, words: list[str]) -> bool:
        return bool(words) and any(words[: len(cue)] == cue for cue in self._phrases.get(words[0], ()))

    def count(self, text: str, words: list[str]) -> int:
        found = 0 if text.isascii() else sum(map(text.count, self._fragments))
        if self._phrases.keys().isdisjoint(words):
            return found
        starts = ((start, self._phrases[word]) for start, word in enumerate(words) if word in self._phrases)
        return found + sum(any(words[at : at + len(cue)] == cue for cue in cues) for at, cues in starts)


_FIRM = _Cues(
    """never, always, must, mustnt, from now on, going forward, dont ever, do not, under no circumstances,
    every time, whenever, at all times, rule, rules, constraint, constraints, forbidden, not allowed, mandatory,
    off limits, remember to, remember that, keep in mind, for the rest of, dont touch, dont modify, dont change,
    dont edit, dont commit, dont push, dont use, dont add, only use, use only, no new, non negotiable,
    in this repo, in this project, in this codebase, ask me before, from here on, aldrig, jangan,
    nie, niemals, immer, ab jetzt, ab sofort, auf keinen fall, darf nicht, darfst, regel, verboten,
    jamais, toujours, désormais, interdit, règle, nunca, siempre, jamás, de ahora en adelante, regla, prohibido,
    sempre, regra, proibido, mai, regola, nooit, altijd, nigdy, zawsze, asla, her zaman, không bao giờ, luôn,
    никогда, всегда, нельзя, обязательно, запрещено, правило, ніколи, завжди""",
    """必ず 絶対 常に 禁止 ないで 今後 ルール いけない いけません こと。 必须 必須 永远 永遠 始终 始終 不要
    不许 不准 不得 务必 一律 绝不 规则 以后 절대 항상 반드시 금지 마세요 앞으로 규칙 ห้าม เสมอ कभी हमेशा أبدا دائما""",
)
_SOFT = _Cues(
    """dont, shouldnt, should not, only, avoid, make sure, ensure, stop, keep, prefer, important, remember,
    no need, without, stick to, has to, have to, needs to, required, leave, cannot,
    nicht, kein, keine, nur, muss, pas, seulement, doit, solo, evita, debe, não, apenas, deve, non, не, только""",
    "だけ のみ べき 不要 只能 只用 别 避免 保持 말고 야",
)
_RETRACTING = _Cues(
    """scratch that, correction, change of plan, change of plans, changed my mind, no longer, not anymore,
    never mind, nevermind, on second thought, on second thoughts, i was wrong, i meant, my mistake, i misspoke,
    forget what, forget that, forget the, ignore what, ignore my, disregard, i take that back, supersedes,
    after all, korrektur, doch nicht, nicht mehr, vergiss, finalement, oublie, corrección, olvida, ya no,
    correção, esquece, correzione, anzi, исправление, забудь, передумал, передумала""",
    "訂正 やっぱり やはり 撤回 更正 纠正 不再 算了 정정",
)
_REPLACING = _Cues(
    "instead, rather than, stattdessen, anstatt, plutôt, au lieu, en vez, en lugar, em vez, invece, вместо",
    "ではなく じゃなく 代わりに 改成 改为 改用 而不是 대신 아니라",
)
_REVISING = _Cues(
    """no, not, dont, actually, rather, switch, change, changed, revert, undo, update, anymore, now,
    replace, drop, dropping, move, moves, sorry, make that, make it, nicht, pas, não, non, не""",
    "変更 改 换 변경",
)
_OBJECTING = _Cues(
    "no, nope, not, wait, sorry, oops, wrong, actually, revert, undo, nein, non, não, нет",
    "いや いいえ 違 不对 不是 错了 아니",
)
_SECOND_THOUGHT = _Cues("actually, eigentlich, en fait, en realidad, na verdade, на самом деле", "其实")
_AGREEING = _Cues(
    """yes, yeah, yep, yup, ok, okay, sure, option, go ahead, go with, do it, do that, sounds good, agreed,
    the first, the second, the third, the last, the latter, the former, both, lets do, ja, oui, sí, si, sim, да""",
    "はい お願い それで 好的 可以 方案 네",
)
_TROUBLE = _Cues(
    """error, errors, fail, fails, failed, failing, failure, fatal, traceback, exception, denied, not found, no such,
    blocked, blocks, rejected, refused, timed out, unable, cannot, cant, couldnt, doesnt work, didnt work, wont work,
    does not work, did not work, dead end, reverted, reverting, fehler, fehlgeschlagen, erreur, échec, échoué,
    falló, falhou, erro, ошибка""",
    "エラー 失敗 できません 错误 失败 无法 不行 오류 실패",
)
_CARRYING_ON = terms(
    """yes yeah yep ok okay sure please thanks continue proceed resume carry keep going go ahead left off
    weiter weitermachen mach bitte oui continuez sigue continúa continua por favor продолжай продолжить да
    继续 好的 続けてください 続けて お願いします はい 계속 계속해 주세요"""
)


class Wording(NamedTuple):
    """The cues in a user's message."""

    firm: int
    """Standing rules and outright retractions."""
    soft: int
    correcting: bool
    retracting: bool
    orders: bool
    """A firm cue opens a sentence: "Never push", not "It never worked"."""


def wording_of(text: str) -> Wording:
    text = text[:_LONGEST_READ]
    words = _words(text)
    retracting = _RETRACTING.count(text, words) > 0 or _opens_with(_SECOND_THOUGHT, text)
    replacing = _REPLACING.count(text, words) > 0
    firm = _FIRM.count(text, words)
    orders = firm > 0 and any(_FIRM.starts(_words(clause)) for clause in _CLAUSE.findall(text))
    return Wording(firm + retracting, _SOFT.count(text, words), retracting or replacing, retracting, orders)


def tells_of_trouble(text: str) -> bool:
    return _TROUBLE.count(text, _words(text)) > 0


def asks(text: str) -> bool:
    return text.rstrip().endswith(("?", "？", "؟"))


def revises(text: str) -> bool:
    return _REVISING.count(text, _words(text)) > 0


def objects(text: str) -> bool:
    return _opens_with(_OBJECTING, text)


def answers(text: str) -> bool:
    """It leans on a proposal that it does not repeat."""
    return is_terse(text) or (len(text) <= 80 and _opens_with(_AGREEING, text))


def offers(text: str) -> bool:
    """It ends with a question, and is short or lists ways to choose from."""
    return any(mark in text[-200:] for mark in "?？") and (len(text) < 600 or _OPTION.search(text) is not None)


def subject_of(task: str) -> set[str]:
    """The task's terms, less those that only say to carry on."""
    return set(terms(task)).difference(_CARRYING_ON)


def is_terse(text: str) -> bool:
    return len(text) <= 40 and len(terms(text)) <= 2


def _opens_with(cues: _Cues, text: str) -> bool:
    return cues.count(text[:8], _words(text[:40])[:3]) > 0


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("'", "").replace("’", ""))
