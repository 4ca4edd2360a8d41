"""Frozen experiments: tasks, arms and repetitions, run through one gate into immutable records."""
