"""Frozen experiments: tasks, arms and repetitions, run through one gate into immutable records.

`plan` freezes a manifest, `run` works through its slots, `review` scores answers and `report` sums up. A slot's agent
runs in `sandbox` and reaches its model through `gateway`. The stored formats are in `daypack_validators.schema`.
"""
