import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import respx

import daypack
from daypack.compare import jobs
from tests import support
from tests.compare.support import EXAMPLE, case, compared, need, run, untimed, write_lines, write_session

CREDENTIAL = "ghp_" + "a1B2" * 9
RERANK = "http://127.0.0.1:9/rerank"


@pytest.fixture
def cases(tmp_path):
    """At 1,024 bytes and for the task "zebra", `keyword` meets one need and loses each other one differently."""
    folder = tmp_path / "it's $(odd) <b>"
    folder.mkdir()
    write_session(
        folder / "session.jsonl",
        ("system", "a system prompt"),
        ("user", "Indent with tabs, zebra zebra."),
        ("assistant", "zebra giant " + "log " * 600),
        ("user", "No: indent with spaces."),
        ("assistant", "zebra loser " + "pad " * 90),
        ("assistant", f"zebra zebra winner {CREDENTIAL} " + "pad " * 80),
        ("user", "said after the cut"),
    )
    needs = [
        need("zebra,\nwinner"),
        need("zebra giant"),
        need("zebra loser", "state"),
        need("indent with spaces", "rule", ["Indent with tabs"]),
        need("a system prompt"),
        need("said after the cut"),
        need(CREDENTIAL),
    ]
    return write_lines(folder / "cases.jsonl", [case("-a 'case'; <script>", needs, "zebra", lines=6)])


def test_each_miss_gets_its_cause(cases):
    comparison = compared(cases, "--arms", "keyword", "--budgets", 1024)
    [row], [trial] = comparison["results"], comparison["cases"][0]["trials"]
    assert [(miss["need"], miss["cause"], miss["omission"]) for miss in trial["misses"]] == [
        (1, "too_large", "too_large"),
        (2, "outranked", "budget"),
        (3, "excluded", "no_match"),
        (4, "not_read", None),
        (5, "not_read", None),
        (6, "excluded", "masked"),
    ]
    assert (row["recall"], row["complete"], row["stale"]) == (0.143, 0, 1)
    assert row["by_kind"]["fact"] == {"needs": 5, "met": 1, "recall": 0.2}
    sizes = {family["cause"]: family["needs"] for family in comparison["families"]}
    assert sizes == {"too_large": 1, "outranked": 1, "excluded": 2, "not_read": 2}


def test_a_replay_command_runs_as_printed_and_gives_the_same_envelope(cases, monkeypatch, tmp_path):
    monkeypatch.chdir(cases.parent)
    arguments = (cases.name, "--arms", "keyword", "--budgets", 1024)
    comparison = compared(*arguments)
    replay = comparison["families"][0]["replay"]
    assert replay in [line.strip() for line in run(*arguments).splitlines()]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(replay, shell=True, capture_output=True, cwd=tmp_path, env={**os.environ, "PATH": path})
    assert hashlib.sha256(done.stdout).hexdigest() == comparison["cases"][0]["trials"][0]["envelope_sha256"]
    assert b'"zebra giant": too large' in done.stderr


def test_a_resumed_cut_is_packed_as_pack_would(tmp_path):
    earlier = daypack.pack(support.history_of(("user", "Never use pandas."), session_ids=("earlier",))).envelope
    session = write_session(tmp_path / "session.jsonl", ("user", f"{earlier}\nGo on."), ("assistant", "Done."))
    cases = write_lines(tmp_path / "cases.jsonl", [case("a", [need("Never use pandas")])])
    envelope = run(cases, "--replay", "a")
    assert "Never use pandas." in envelope
    assert envelope == daypack.pack(daypack.load(session), "carry on").envelope


def test_full_is_scored_within_the_budget_and_said_to_overrun(cases):
    [row] = compared(cases, "--arms", "full", "--budgets", 1024)["results"]
    assert (row["overruns"], row["recall"], row["recall_without_budget"]) == (1, 0.143, 0.571)
    assert "full overran the budget in 1 of 1 pack" in run(cases, "--arms", "full", "--budgets", 1024)


def test_an_arm_without_its_key_is_reported_as_refused_not_as_zero():
    arguments = (EXAMPLE, "--arms", "jev", "recent", "none", "--budgets", 1024)
    comparison = compared(*arguments)
    jev = comparison["results"][0]
    assert (jev["recall"], jev["stale"], jev["failures"], jev["refusals"]) == (None, None, 8, {"missing_key": 8})
    assert [(found["arm"], found["baseline"]) for found in comparison["differences"]] == [("recent", "none")]
    assert "jev refused 8 of 8 packs (missing_key)" in run(*arguments)


@respx.mock
def test_failed_requests_stay_in_the_ledger_and_unknown_usage_stays_unknown(monkeypatch):
    def answer(request):
        if len(route.calls) == 0:
            return httpx.Response(500)
        count = len(json.loads(request.content)["documents"])
        return httpx.Response(200, json={"results": [{"index": n, "relevance_score": 0.5} for n in range(count)]})

    monkeypatch.setenv("DAYPACK_RERANK_URL", RERANK)
    route = respx.post(RERANK).mock(side_effect=answer)
    comparison = compared(EXAMPLE, "--arms", "rerank", "--budgets", 2048)
    [row] = comparison["results"]
    [refused] = [trial for found in comparison["cases"] for trial in found["trials"] if trial["refusal"]]
    assert [entry["status"] for entry in refused["ledger"]] == [500]
    assert row["failures"] == 1 and row["recall"] > 0
    assert row["usage"]["requests"] == route.call_count > 1
    assert (row["usage"]["input_tokens"], row["usage"]["complete"]) == (None, False)
    assert "tokens in: unknown" in run(EXAMPLE, "--arms", "rerank", "--budgets", 2048)


def test_an_unreadable_session_fails_its_own_cases_only(tmp_path):
    write_session(tmp_path / "session.jsonl", ("user", "Use tabs."))
    (tmp_path / "notes.txt").write_text("not a session")
    records = [case("a", [need("Use tabs")]), case("b", [need("Use tabs")], file="notes.txt")]
    [row] = compared(write_lines(tmp_path / "c.jsonl", records), "--arms", "recent", "--budgets", 1024)["results"]
    assert (row["recall"], row["refusals"]) == (0.5, {"unrecognised_format": 1})


def test_each_cut_is_read_once(monkeypatch):
    cuts, read_bytes = [], jobs.read_bytes
    monkeypatch.setattr(jobs, "read_bytes", lambda cut: cuts.append(cut) or read_bytes(cut))
    assert len(compared(EXAMPLE, "--arms", "recent,none")["cases"]) == 8
    assert len(cuts) == len(set(cuts)) == 7


def test_differences_are_paired_and_resample_sessions(tmp_path):
    records = []
    for name, said in (("a", "Use tabs."), ("b", "Use spaces.")):
        write_session(tmp_path / name, ("user", said))
        records += [case(f"{name}{number}", [need("Use tabs")], file=name) for number in range(20)]
    [found] = compared(write_lines(tmp_path / "c", records), "--arms", "recent,none", "--budgets", 1024)["differences"]
    assert found["recall"] == found["complete"] == {"value": 0.5, "low": 0, "high": 1}


def test_every_quote_of_the_example_is_in_its_history():
    [row] = compared(EXAMPLE, "--arms", "full", "--budgets", 10**6)["results"]
    assert (row["needs"], row["recall"]) == (32, 1)


@pytest.mark.parametrize(
    "words",
    [
        "CASES --arms recent,none --budgets 2048,1024",
        "CASES --arms recent --arms none --budgets=1024 --budgets=2048",
        "--budgets 1024 2048 --arms recent none recent CASES",
    ],
)
def test_lists_are_read_however_they_are_written(cases, words):
    comparison = compared(*(cases if word == "CASES" else word for word in words.split()))
    assert (comparison["arms"], comparison["budgets"]) == (["recent", "none"], [1024, 2048])


def test_reports_show_no_credential_and_no_markup_from_the_cases(cases, tmp_path):
    page = tmp_path / "report.html"
    terminal = run(cases, "--arms", "keyword,recent", "--budgets", 1024, "--html", page)
    html = page.read_text()
    assert CREDENTIAL not in terminal + html + run(cases, "--json")
    assert "<script" not in html and "<b>" not in html
    assert "Needs met against budget" in html and "<svg" in html
    assert html.count('class="panel"') == 2 and "<mark>zebra winner</mark>" in html


def test_the_page_stays_small_with_hundreds_of_cases(tmp_path):
    write_session(tmp_path / "session.jsonl", ("user", "word " * 3000))
    cases = write_lines(tmp_path / "c.jsonl", [case(str(number), [need("word")]) for number in range(300)])
    run(cases, "--arms", "recent,full", "--budgets", 16384, "--html", tmp_path / "page.html")
    assert (tmp_path / "page.html").stat().st_size < 3_000_000
    assert "of 300 cases" in (tmp_path / "page.html").read_text()


def test_a_case_file_as_people_save_it_gives_the_same_figures(cases):
    clean = untimed(compared(cases, "--arms", "recent"))
    cases.write_bytes(b"\xef\xbb\xbf\r\n" + cases.read_bytes().strip() + b"\r\n  ")
    assert untimed(compared(cases, "--arms", "recent")) == clean


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"id": ', "Invalid JSON"),
        ("[]", "object"),
        (case("b", []), "needs"),
        (case("b", [need("x", "hunch")]), "needs.0.kind"),
        (case("b", [need("...")]), "no letter or digit"),
        (case("b", [need("x")], lines=-1), "history_lines"),
        (case("b", [need("x")], file="gone.jsonl"), "no session file"),
        (case("b\x1b[2J", [need("x")]), "printable"),
        (case("a", [need("x")]), "line 1 has the id 'a' too"),
    ],
)
def test_a_malformed_case_is_refused_with_its_line(cases, line, problem):
    cases.write_text(f"{json.dumps(case('a', [need('x')]))}\n\n{line if isinstance(line, str) else json.dumps(line)}")
    with pytest.raises(daypack.Refusal, match=f"line 3: .*{problem}") as caught:
        run(cases)
    assert caught.value.reason == "invalid_cases"


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--arms", "auto", "recnt"], "no arm 'recnt'"),
        (["--budgets", "8k"], "not '8k'"),
        (["--replay", "nobody"], "no case 'nobody'"),
        (["--html", "/no/such/folder/page.html"], "folder that exists"),
        (["--html", EXAMPLE], "no report is written"),
        ([support.DEMO], "not both"),
        (["-"], "standard input"),
    ],
)
def test_a_wrong_argument_is_refused_before_the_run(arguments, problem):
    with pytest.raises(daypack.Refusal, match=problem):
        run(EXAMPLE, *arguments)
