"""Judgements that are added to a run after its slots have ended."""
