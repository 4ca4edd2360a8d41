"""Re-checking a run from its folder alone."""
