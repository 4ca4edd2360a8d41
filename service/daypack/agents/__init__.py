"""One folder an agent. Its `__init__` has `AGENT`, a `sources.agent.Agent`.

An agent that Daypack can start also has `launcher.LAUNCHER`, and one that takes a hook has `installer.parts`.
"""

NAMES = ("claude", "codex", "pi", "opencode", "gemini", "copilot", "qwen", "cursor")
"""A record goes to the first that claims it, so an agent that extends another's format stands before that one."""
