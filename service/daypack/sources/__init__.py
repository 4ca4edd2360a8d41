"""Where histories come from: names, files, streams, lineage and Sediment. Each agent's own part is in `agents`."""
