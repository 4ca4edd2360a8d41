"""The gate between an agent and its model, the history tools behind it, and the scripted model of a rehearsal."""
