"""One module a command. Each has a `command`: a function, or a `typer.Typer` for a group."""
