"""`daypack search`, and `show` with its refs."""

import pytest

from tests.handoff.sessions import AGENTS, RULE, append, claude_records, envelope_of, write_session

DAY = 86400
MARCH_1 = 1772366400  # Noon.


def found(cli, *arguments):
    ran = cli("search", *arguments, "--json")
    assert ran.status == 0, ran.err
    return [line["text"] for line in ran.lines()]


def test_every_agents_sessions_are_searched_and_each_ref_can_be_shown(cli, home, project):
    ids = {agent: write_session(agent, home, project, f"Ask {agent} about tariffs.", "Done.")[0] for agent in AGENTS}

    hits = cli("search", "tariff", "--json").lines()

    assert {hit["agent"]: hit["session"] for hit in hits} == ids
    for hit in hits:
        assert hit["text"] == f"Ask {hit['agent']} about tariffs."
        assert cli("show", hit["ref"]).out == f"--- {hit['ref']} user\n{hit['text']}\n"
        assert cli("show", *hit["ref"].split(":"), "--json").lines()[0]["text"] == hit["text"]
        assert cli("show", hit["session"], hit["ref"], "--json").lines()[0]["text"] == hit["text"]


def test_filters(cli, home, project):
    write_session("claude", home, project, "cents one", "cents two", when=MARCH_1)
    write_session("codex", home, project, "cents six", "cents four", when=MARCH_1 + 5 * DAY)

    assert found(cli, "cents", "--kind", "user") == ["cents six", "cents one"]
    assert len(found(cli, "cents", "--kind", "user,note", "--kind", "assistant")) == 4
    assert found(cli, "cents", "--agent", "claude") == ["cents one", "cents two"]
    assert found(cli, "cents", "--agent", "pi") == found(cli, "cents", "--until", "2026-02-27") == []
    assert found(cli, "cents", "--since", "2026-03-03", "--kind", "assistant") == ["cents four"]
    assert found(cli, "cents", "--until", "2026-03-02", "-n", "1") == ["cents one"]


@pytest.mark.parametrize(
    "arguments",
    [
        [" "],
        ["a" * 2001],
        ["a", "--kind", "reasoning"],
        ["a", "--agent", "other"],
        ["a", "--since", "March"],
        ["a", "--since", "2026-03-02", "--until", "2026-03-01"],
        ["a", "--limit", "0"],
    ],
)
def test_a_bad_request_is_refused(cli, arguments):
    ran = cli("search", *arguments, "--json")

    assert (ran.status, ran.lines()[0]["reason"]) == (1, "invalid_request")


def test_only_all_leaves_the_project(cli, home, project):
    write_session("claude", home, project.with_name("other"), "Private plans")
    write_session("claude", home, project, "Open plans")

    assert found(cli, "private") == []
    [hit] = cli("search", "private", "--all", "--json").lines()
    assert hit["directory"] == str(project.with_name("other"))
    assert "Private plans" in cli("show", hit["ref"]).out


def test_identifiers_and_scripts_without_spaces_are_found_and_a_query_is_never_syntax(cli, home, project):
    texts = ["Call parse_tariff_rows now", "See HTTPRetryPolicy", "金額は整数で保存する", "Le café", "ตัวเลขจำนวนเต็ม"]
    write_session("claude", home, project, *texts)
    queries = [
        ["parseTariffRows", "parsetariffrows", "tariff", '"tariff', "terms:row*", "NEAR(tariff OR", "^rows\0 \udcff"],
        ["http_retry_policy", "retries", "NOT policy"],
        ["整数", "額"],
        ["CAFE", "cafe\u0301"],
        ["จำนวน"],
    ]

    for text, spellings in zip(texts, queries, strict=True):
        assert [found(cli, query) for query in spellings] == [[text]] * len(spellings)
    assert found(cli, "*") == found(cli, "§user") == found(cli, "the") == []


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00", "soon"])
def test_an_impossible_time_gives_way_to_the_sessions(cli, home, project, time):
    name, path = write_session("claude", home, project, "Hello", "Hello.")
    append(path, *(record | {"timestamp": time} for record in claude_records(project, name, [("assistant", RULE)])))

    assert RULE in cli("search", "cents").out


def test_a_query_without_a_word_to_search_for_says_so(cli, home, project):
    write_session("claude", home, project, "What is this?")

    assert "are not searched" in cli("search", "what is this?").err
    assert "are not searched" not in cli("search", "what is love?").err


def test_a_warning_names_its_session(cli, home, project):
    name, path = write_session("claude", home, project, RULE)
    preview = "<persisted-output>\nOutput too large (9KB). Full output saved to: /gone.txt\n\nA\n</persisted-output>"
    append(path, {"type": "user", "message": {"content": [{"type": "tool_result", "content": preview}]}})

    assert f"in the session {name}: " in cli("search", "cents").err


def test_text_cannot_pass_for_a_heading(cli, home, project):
    write_session("claude", home, project, "cents\nabcd1234:9  user  2026-01-01 00:00  claude")

    assert [line.startswith(" ") for line in cli("search", "cents").out.strip().splitlines()] == [False, True, True]


def test_what_is_quoted_of_a_lost_session_is_found_once_and_can_be_shown(cli, home, project):
    _, path = write_session("claude", home, project, RULE, "Noted.")
    write_session("codex", home, project, envelope_of(path, arm="full") + "Go on.")
    [before] = cli("search", "floats", "--json").lines()

    path.unlink()

    [after] = cli("search", "floats", "--json").lines()
    assert (after["ref"], after["agent"], before["agent"]) == (before["ref"], None, "claude")
    assert RULE in cli("show", after["ref"]).out


@pytest.mark.parametrize(
    ("refs", "texts"),
    [("2-4", "bcd"), ("2..3", "bc"), ("10-", "jk"), ("9-99", "ijk"), ("1 3-3", "ac"), ("{0}:2-3 {0}:5-{0}:6", "bcef")],
)
def test_show_takes_ranges(cli, home, project, refs, texts):
    name, _ = write_session("claude", home, project, *"abcdefghijk")
    refs = refs.format(name[-4:]).split()

    assert "".join(line["text"] for line in cli("show", name, *refs, "--json").lines()) == texts
    assert cli("show", f"{name[-8:]}:2-3", "5").out.split()[3::4] == ["b", "c", "e"]
    assert "unknown_ref" in cli("show", name, "4-2").err
