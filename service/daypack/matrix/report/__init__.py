"""A run's report: one result for each slot, the figures over them, and the document that shows those."""
