"""Writing hooks and MCP entries into an agent's settings, and taking them out again."""
