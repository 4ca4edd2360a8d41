"""The stored formats of plans and runs, and a run's folder."""
