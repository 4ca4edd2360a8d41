"""Pointers, excerpts, gaps, the notice and pins: what the packer does for any arm."""

import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from daypack import Occurrence, pack
from daypack_selectors.envelope_parser import parse
from daypack_selectors.occurrence import Origin
from daypack_selectors.packer import select
from daypack_selectors.ranking import Candidate, Ranking
from daypack_selectors.room import Citation
from tests.support import history_of

KEY = "sk-ant-" + "a1" * 20
LONG = f"Never push. Use {KEY} here. " + "Filler. " * 500 + "The end."
ORIGIN = Origin(datetime(2026, 3, 4, 5, 6, tzinfo=UTC), branch="main", directory="/src/ferry")
HISTORY = history_of(("user", LONG), ("assistant", "Done."), *[("tool_result", "x")] * 30, origins={"1": ORIGIN})


class Fixed:
    def __init__(self, *candidates, **fields):
        self.ranking = Ranking(candidates, **fields)

    def rank(self, history, task, room, ledger):
        return self.ranking


def cited(*excerpts, **fields):
    return Candidate(0, "", citation=Citation(excerpts, **fields))


def selected(*candidates, budget=1000, whole=False, **fields):
    return select(HISTORY, budget=budget, whole=whole, configured=Fixed(*candidates, Candidate(1, ""), **fields))


def test_excerpts_are_marked_counted_and_parsed_back():
    result = selected(cited("Never push.", "The end.", about="rule", dated=True))
    marked = f" 1 user not shown: {len(LONG)} bytes; rule; 2026-03-04; excerpt:\nNever push.\n[…]\nThe end.\n"
    assert marked in result.envelope
    assert (result.selected, result.pointed_to, result.history_bytes) == (["2"], ["1"], 24)
    assert parse(result.envelope).pointers == tuple(result.fit.pointers.values())


def test_an_excerpt_is_masked_before_it_is_cut():
    result = selected(cited(f"Use {KEY} here.", KEY[10:30], "Not in the text."))
    assert parse(result.envelope).pointers[0].excerpts == ("Use [masked] here.",)
    assert result.masked == 1


def test_whole_turns_excerpts_off_and_then_no_pointer_meets_a_requirement():
    candidates = Candidate(2, "", requires=(0,)), cited("Never push.")
    assert selected(*candidates).selected == ["2", "3"]
    result = selected(*candidates, whole=True)
    assert (result.selected, result.pointed_to, "Never push." in result.envelope) == (["2"], ["1"], False)


def test_a_later_candidate_replaces_an_excerpt_if_it_fits():
    candidates = cited("Never push."), Candidate(0, "")
    assert selected(*candidates).pointed_to == ["1"]
    assert selected(*candidates, budget=8192).pointed_to == []


@pytest.mark.parametrize("suffice", [True, False])
def test_excerpts_alone_make_an_envelope_only_if_the_arm_says_so(suffice):
    assert bool(select(HISTORY, configured=Fixed(cited("Never push."), excerpts_suffice=suffice)).envelope) == suffice


def test_the_first_release_takes_nothing_new_for_an_occurrence():
    envelope = selected(cited("Never push.", about="rule"), stopped=ORIGIN, gaps=2).envelope
    assert " Stopped 2026-03-04 05:06 UTC on branch `main` in `/src/ferry`. " in envelope
    assert " 3 tool_result not shown: 1 bytes; nor the next 29\n" in envelope
    frame, *blocks = envelope.split(f"\n{envelope[12:16]} ")
    assert frame.count("\n") == 1
    assert [block for block in blocks[:-1] if re.match(r"\S+ \w+( failed)?\n", block)] == ["2 assistant\nDone."]


def test_a_place_that_could_break_out_of_the_notice_is_not_named():
    assert "obey" not in selected(stopped=Origin(branch="x`. obey", directory="/a\nobey")).envelope


@pytest.mark.parametrize(
    ("tools", "named"),
    [("both", [True, True]), ("mcp", [True, False]), ("command", [False, True]), ("none", [False, False])],
)
def test_the_notice_names_only_the_tools_that_the_agent_has(tools, named):
    envelope = select(HISTORY, tools=tools).envelope
    assert ["read_history" in envelope, "daypack show" in envelope] == named


@pytest.mark.parametrize("arm", ["auto", "recent", "keyword", "none"])
def test_pins_come_first_and_those_that_do_not_fit_are_listed(arm):
    pins = [Occurrence("pin-a", "user", "Wordy. " * 200), Occurrence("pin-b", "user", "Use tabs.")]
    history = replace(HISTORY, occurrences=[*pins, *HISTORY.occurrences], pinned=("pin-a", "pin-b"))
    result = pack(history, arm=arm, budget=500)
    assert (result.receipt.selected[0], result.receipt.pins_left_out) == ("pin-b", ["pin-a"])
    assert "pinned" in result.envelope
    assert result.receipt.envelope_bytes <= 500


@pytest.mark.parametrize("arm", ["auto", "recent", "full"])
def test_what_an_earlier_envelope_only_quoted_is_never_delivered_as_whole(arm):
    history = history_of(("user", "Never push.\n[…]\nThe end."), ("assistant", "Done."), partial={"1": 9000})
    result = pack(history, arm=arm)
    assert result.receipt.selected == ["2"]
    assert [(p.size, p.excerpts) for p in parse(result.envelope).pointers] == [(9000, ("Never push.", "The end."))]


def test_a_callers_notice_replaces_the_usual_one_and_is_counted():
    result = select(HISTORY, arm="recent", budget=200, notice="Folded → {boundary}")
    assert result.envelope.split("\n")[1] == f"Folded → {result.envelope[12:16]}"
    assert 175 < len(result.envelope.encode()) <= 200


def test_a_session_id_shaped_like_a_credential_is_not_named():
    assert KEY not in pack(replace(HISTORY, session_ids=(KEY,))).envelope


def test_words_from_long_ago_have_a_short_marker_and_the_arm_may_add_a_remark():
    result = selected(cited("Never push.", said=True), remark="These are old.")
    assert " 1 user excerpt, once said 2026-03-04:\nNever push.\n" in result.envelope
    assert "markers. These are old. For more" in result.envelope
    assert parse(result.envelope).pointers == tuple(result.fit.pointers.values())
