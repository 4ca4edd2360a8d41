"""Reading an OpenAI-compatible chat completion, whole or streamed."""

from typing import Any

from daypack_selectors.arms.remote.reply import token_count, value_at
from daypack_selectors.usage import Usage


def chat_usage(reported: Any) -> Usage:
    """From a completion's `usage`. The output includes reasoning, however the provider counts that."""

    def count(*paths: str) -> int | None:
        counts = (token_count(value_at(reported, *path.split("."))) for path in paths)
        return next((count for count in counts if count is not None), None)

    prompt, output, total = count("prompt_tokens"), count("completion_tokens"), count("total_tokens")
    reasoning = count("completion_tokens_details.reasoning_tokens", "reasoning_tokens")
    if prompt is not None and output is not None and total is not None and total > prompt + output:
        # Reasoning that is counted apart from the completion shows in the total, and sometimes only there.
        reasoning, output = reasoning or total - prompt - output, total - prompt
    elif output is not None and reasoning is not None and reasoning > output:
        output += reasoning
    cached = count("prompt_tokens_details.cached_tokens", "prompt_cache_hit_tokens", "cached_tokens")
    return Usage(input_tokens=prompt, output_tokens=output, cached_tokens=cached, reasoning_tokens=reasoning)


def content_text(content: Any) -> str:
    """What a message or a delta says. Its content is a string, or a list of parts, of which some are reasoning."""
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if value_at(part, "type") == "text" else part for part in parts)
    return "".join(text for text in texts if isinstance(text, str))
