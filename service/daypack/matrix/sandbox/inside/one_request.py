"""Runs in the sandbox: `one_request.py SETTINGS EDITABLE < PROMPT`. The agent for models without tool calls.

It shows the model the editable file, and replaces that file with the first code block of the reply.
"""

import json
import re
import sys
import urllib.error
import urllib.request
from pathlib import Path


def main() -> int:
    settings = json.loads(Path(sys.argv[1]).read_bytes())
    editable = Path(sys.argv[2])
    shown = f"{sys.stdin.read()}\n\n{editable} now holds:\n```python\n{editable.read_text()}```"
    messages = [{"role": "system", "content": settings["system"]}, {"role": "user", "content": shown}]
    body = json.dumps({**settings["request"], "messages": messages}).encode()
    try:
        with urllib.request.urlopen(settings["url"], body) as stream:
            chunks = [json.loads(line[5:]) for line in stream if re.match(rb"data: ?\{", line)]
    except urllib.error.HTTPError as error:
        print(error.read().decode(), file=sys.stderr)
        return 1
    deltas = (choice.get("delta") or {} for chunk in chunks for choice in chunk.get("choices") or [])
    contents = (delta.get("content") or "" for delta in deltas)
    parts = (part for content in contents for part in ([{"text": content}] if isinstance(content, str) else content))
    reply = "".join(part.get("text", "") for part in parts)
    block = re.search(r"^```[^\n]*\n(.*?)(?:^```|\Z)", reply, re.DOTALL | re.MULTILINE)
    editable.write_text(block[1] if block else reply)
    print(json.dumps({"type": "agent_settled"}))
    return 0


if __name__ == "__main__":
    sys.exit(main())
