"""What a new session should know from many earlier ones. docs/rules.md explains it."""
