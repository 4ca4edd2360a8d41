"""Searching a history and reading it in pages, for arms, MCP and HTTP alike."""
