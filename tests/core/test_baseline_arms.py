import pytest

from daypack import pack
from tests.support import history_of

TURNS = [("user", "first"), ("reasoning", "hmm"), ("assistant", "second " * 100), ("user", "third")]


def selected(turns, task=None, **settings):
    return pack(history_of(*turns), task, **settings).receipt.selected


def test_none_sends_nothing():
    result = pack(history_of(*TURNS), arm="none")
    assert (result.envelope, result.receipt.outcome) == ("", "empty")


def test_full_sends_everything_and_says_that_it_ignored_the_budget():
    receipt = pack(history_of(*TURNS), arm="full", budget=10).receipt
    assert (receipt.selected, receipt.budget_exempt) == (["1", "2", "3", "4"], True)


def test_recent_takes_the_newest_that_fit():
    assert selected(TURNS, arm="recent", max_items=2) == ["3", "4"]
    receipt = pack(history_of(*TURNS), arm="recent", budget=600).receipt
    assert (receipt.selected, receipt.omitted) == (["1", "4"], {"reasoning": 1, "too_large": 1})


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("the parser handles quoting", "quoted"),
        ("call parseShipmentRow first", "shipment"),
        ("see MAX_RETRY_COUNT", "retries"),
        ("データベースの接続を確認した", "接続エラー"),
        ("数据库连接失败了", "修复连接"),
        ("ฐานข้อมูลเชื่อมต่อไม่ได้", "เชื่อมต่อ"),
        ("проверь миграции", "миграция"),
    ],
)
def test_keyword_matches_even_in_a_history_of_two(text, task):
    assert selected([("user", text), ("assistant", "unrelated")], task, arm="keyword") == ["1"]


def test_keyword_selects_nothing_without_a_match():
    assert selected(TURNS, "zebra", arm="keyword") == selected(TURNS, arm="keyword") == []


def test_overlap_prefers_more_shared_words_and_drops_repeats():
    turns = [("user", "alpha"), ("user", "alpha beta"), ("user", "alpha beta"), ("user", "gamma")]
    assert selected(turns, "alpha beta", arm="overlap", max_items=1) == ["2"]
    assert selected(turns, "alpha beta", arm="overlap") == ["1", "2"]


@pytest.mark.parametrize("task", ["", "what is the", "日本語", "alpha " * 500])
def test_overlap_selects_nothing_for_a_task_that_sediment_refuses(task):
    assert selected([("user", "what is the alpha 日本語")], task, arm="overlap") == []


def test_summary_takes_the_latest_summary_and_what_follows():
    turns = [("summary", "old"), ("user", "before"), ("summary", "new"), ("user", "after")]
    assert selected(turns, arm="summary") == ["3", "4"]


def test_summary_names_a_summary_that_is_too_large():
    receipt = pack(history_of(("summary", "long " * 500), ("user", "after")), arm="summary", budget=1000).receipt
    assert (receipt.selected, receipt.pointed_to) == (["2"], ["1"])
