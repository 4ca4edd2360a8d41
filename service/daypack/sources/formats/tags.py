"""The XML-like blocks in which agents wrap the text that they add. All of it runs in linear time."""

import re


class Tags:
    """Blocks of these names. One counts where it starts a line, so that a sentence about a tag stays whole."""

    def __init__(self, *names: str) -> None:
        self._opening = re.compile(rf"(?:^|(?<=>))<({'|'.join(names)})(?: [^<>\n]*)?>", re.MULTILINE)

    def cut(self, text: str) -> tuple[str, int]:
        """The text around the blocks, and how many there were."""
        if "</" not in text:
            return text, 0
        around, start, position, unclosed = [], 0, 0, set()
        while opening := self._opening.search(text, position):
            closing = f"</{opening[1]}>"
            end = -1 if closing in unclosed else text.find(closing, opening.end())
            if end < 0:
                unclosed.add(closing)
                position = opening.end()
            else:
                around.append(text[start : opening.start()])
                start = position = end + len(closing)
        if not around:
            return text, 0
        return "\n\n".join(filter(None, map(str.strip, [*around, text[start:]]))), len(around)


def inside(text: str, name: str) -> str:
    """What lies between the first `<name>` and the last `</name>`."""
    return text.partition(f"<{name}>")[2].rpartition(f"</{name}>")[0]


def unwrapped(text: str, *names: str) -> str:
    """`text` without the tags around it, if it is one block of one of these names."""
    if text.startswith("<"):
        for name in names:
            if text.startswith(f"<{name}>") and text.rstrip().endswith(f"</{name}>"):
                return inside(text, name).strip("\n")
    return text


def without_reminders(output: str) -> str:
    """A tool's output without the reminders appended to it. One in the middle is part of the output."""
    end = len(output.rstrip()) if output.find("</system-reminder>", -32) >= 0 else 0
    kept = len(output)
    while output.endswith("</system-reminder>", 0, end) and (start := output.rfind("\n<system-reminder>", 0, end)) > 0:
        end = start
        while end and output[end - 1] == "\n":
            end -= 1
        kept = end
    return output[:kept]
