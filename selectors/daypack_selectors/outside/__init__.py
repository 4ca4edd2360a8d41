"""Talking to outside peers: the one metered client, and the selectors behind it."""
