import pytest
from hypothesis import given
from hypothesis import strategies as st

from daypack import History, Occurrence, Refusal
from daypack_selectors.search.paging import read_history, search_history
from tests.support import history_of

KEY = "ghp_" + "a1" * 20


def pages(history, budget):
    offset = 0
    while offset is not None:
        [passage] = read_history(history, ["1"], offset, budget).passages
        offset = passage.next_offset
        yield passage.text


@given(st.text(min_size=1, max_size=40), st.integers(1, 60), st.integers(256, 600))
def test_pages_are_bounded_and_add_up_to_the_occurrence(piece, repeats, budget):
    read = list(pages(history_of(("tool_result", piece * repeats)), budget))

    assert "".join(read) == piece * repeats
    assert max(len(text.encode()) for text in read) <= budget


def test_a_credential_across_a_page_break_is_masked():
    assert "".join(pages(history_of(("user", "x " * 125 + KEY)), 256)) == "x " * 125 + "[masked]"


def test_further_refs_come_whole_or_are_counted():
    page = read_history(
        history_of(("user", "a" * 200), ("user", "b" * 200), ("user", "c")), ["1", "2", "3"], budget=256
    )

    assert (page.receipt.selected, page.receipt.omitted, page.receipt.history_bytes) == (["1", "3"], {"budget": 1}, 201)


def test_a_long_match_is_an_excerpt_that_says_where_it_lies():
    text = "né " * 5000 + "the rounding mode is half even " + "z " * 5000

    [hit] = search_history(history_of(("user", "Hello"), ("tool_result", text)), "rounding modes").passages

    assert "rounding mode is half even" in hit.text
    assert text.encode()[hit.offset : hit.next_offset].decode() == hit.text
    assert hit.bytes == len(text.encode())


def test_every_match_is_delivered_or_counted():
    receipt = search_history(history_of(*[("user", "cents " * 90)] * 40), "cents", limit=30).receipt

    assert (receipt.matched, len(receipt.selected), receipt.omitted) == (40, 15, {"item_limit": 10, "budget": 15})


def test_earlier_searches_are_not_matches():
    call = Occurrence("2", "tool_call", "query: cents", "mcp__daypack__search_history", "c")
    history = History([Occurrence("1", "user", "Use cents."), call, Occurrence("3", "tool_result", "cents", None, "c")])

    assert search_history(history, "cents").receipt.selected == ["1"]


@pytest.mark.parametrize(
    ("tool", "arguments", "reason"),
    [
        (search_history, [" "], "invalid_request"),
        (search_history, ["a", 51], "invalid_request"),
        (read_history, [[]], "invalid_request"),
        (read_history, [["1"], -1], "invalid_request"),
        (read_history, [["1"], 99], "invalid_request"),
        (read_history, [["7"]], "unknown_ref"),
    ],
)
def test_bad_requests_are_refused(tool, arguments, reason):
    with pytest.raises(Refusal, match=reason):
        tool(history_of(("user", "Hello")), *arguments)
