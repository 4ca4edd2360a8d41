"""Judges of workspaces and of run records. Imports no other part of Daypack."""
