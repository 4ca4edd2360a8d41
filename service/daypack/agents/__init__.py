"""One folder an agent. Its `__init__` has `AGENT`, a `sources.agent.Agent`.

An agent that Daypack can start also has `launcher.LAUNCHER`, and one that takes a hook has `installer.parts`.
"""

NAMES = ("claude", "codex", "pi", "opencode", "gemini", "copilot", "qwen", "cursor")
