"""Claude Code keeps a long tool output in a file beside the session, and only a preview in the record."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from daypack.sources.formats.blocks import blocks_of

PREVIEW = r"\s*<persisted-output>\s*Output [^\n]*? saved to: (?P<path>[^\n]*)"

_MAX_OUTPUT_BYTES = 2**24
_MAX_TOTAL_BYTES = 2**28


class PersistedOutputs:
    """Puts each whole output in place of its preview.

    A tool may have written the preview, so its path gives only a name, which is looked up in the session's own folder.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._room = _MAX_TOTAL_BYTES

    def __call__(self, record: Any) -> Any:
        match record:
            case {"type": "user", "message": {"content": list(blocks)}}:
                for block in blocks:
                    if isinstance(block, dict) and block.get("type") == "tool_result":
                        block["content"] = self._whole(block.get("content"))
        return record

    def _whole(self, content: Any) -> Any:
        match blocks_of(content):
            case [{"text": str(text)}] if preview := re.match(PREVIEW, text):
                file = self._folder / Path(preview["path"].strip()).name
                with suppress(OSError, ValueError):
                    if file.is_file() and not file.is_symlink():
                        size = file.stat().st_size
                        if size <= min(_MAX_OUTPUT_BYTES, self._room):
                            self._room -= size
                            return file.read_bytes().decode(errors="surrogateescape")
        return content
