"""The official SDK's client against `daypack mcp`, in a process of its own."""

import json
import sys

import anyio
from mcp import Client, StdioServerParameters

from tests.handoff.sessions import RULE, append, codex_records, envelope_of, write_session

NOTES = [{"note": "Next: tests."}, {"note": ["one", "two"]}, {"next_steps": "tests", "files": "a.py"}, {}]


def drive(home, project, conversation):
    async def run():
        command = {"command": sys.executable, "args": ["-m", "daypack", "mcp"]}
        async with Client(StdioServerParameters(**command, env={"HOME": str(home)}, cwd=project)) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                answer = json.loads(result.content[0].text)
                assert answer == result.structured_content
                assert result.is_error == ("reason" in answer)
                return answer.get("reason") or [passage["text"] for passage in answer["passages"]]

            await conversation(client, call)

    anyio.run(run)


def test_the_tools(home, project):
    older, _ = write_session("pi", home, project, "Deploys go through staging.", when=1)
    old, path = write_session("claude", home, project, RULE, "Noted.", "Log: " + "é" * 9000, when=2)
    current, growing = write_session("codex", home, project, envelope_of(path, max_items=1) + "Go on.", when=3)

    async def conversation(client, call):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["search_history", "read_history", "checkpoint", "list_sessions"]
        assert list(tools["checkpoint"].input_schema["properties"]) == ["note"]

        assert await call("search_history", query="floats") == [RULE]
        found = (await client.call_tool("search_history", {"query": "staging"})).structured_content
        assert await call("read_history", refs=found["receipt"]["selected"]) == ["Deploys go through staging."]
        # A bare ref is the envelope's, although the current session has a 2 as well.
        assert await call("read_history", ref=2) == ["Noted."]
        assert await call("read_history", refs="1, 2", session=old) == [RULE, "Noted."]
        assert await call("read_history", refs=["2"], session=current) == ["Go on."]
        assert await call("read_history", refs=["3"], offset=17_999) == ["é" * 3]
        assert await call("search_history", query="floats", session=older) == []

        append(growing, *codex_records([("user", "Round half even.")]))
        assert await call("search_history", query="rounding") == ["Round half even."]

        assert await call("read_history", refs=["99"]) == "unknown_ref"
        assert await call("search_history") == await call("other") == "invalid_request"
        for note in NOTES:
            assert not (await client.call_tool("checkpoint", note)).is_error

    drive(home, project, conversation)


def test_a_found_ref_keeps_its_meaning_when_a_concurrent_session_writes(home, project):
    _, other = write_session("codex", home, project, "In another terminal", when=1)
    write_session("codex", home, project, RULE, when=2)

    async def conversation(client, call):
        found = (await client.call_tool("search_history", {"query": "floats"})).structured_content
        refs = found["receipt"]["selected"]
        assert await call("read_history", refs=refs) == [RULE]
        append(other, *codex_records([("assistant", "Working.")]))
        assert await call("read_history", refs=refs) == [RULE]

    drive(home, project, conversation)


def test_other_projects_are_out_of_reach(home, project):
    foreign, path = write_session("claude", home, project.with_name("other"), "Private plans", "Noted.", "Quoted.")
    write_session("codex", home, project, envelope_of(path, arm="recent", max_items=1) + "Go on.")

    async def conversation(_, call):
        assert await call("search_history", query="private plans quoted") == ["Quoted."]
        assert await call("read_history", refs=[f"{foreign[-4:]}:3"]) == ["Quoted."]
        assert await call("read_history", refs=["1"], session=foreign) == "source_not_found"
        assert await call("read_history", refs=["1"], session=str(path)) == "source_not_found"
        assert await call("read_history", refs=[f"{foreign[-4:]}:1"]) == "unknown_ref"

    drive(home, project, conversation)
