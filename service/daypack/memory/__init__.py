"""What a project's sessions hold together: their index, the user's rules and the pins."""
