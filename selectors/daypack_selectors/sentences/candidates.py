"""The sentences of one message that may state a rule."""

from typing import Any

from daypack_selectors.sentences.model import judge
from daypack_selectors.sentences.typed import typed_sentences


def scored(message: str) -> list[tuple[str, float, Any]]:
    return [(sentence.text, judge(sentence.text).standing, None) for sentence in typed_sentences(message)]
