"""One reader for each transcript format, and what the readers share."""
