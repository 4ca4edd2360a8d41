"""Sessions that a Sediment server captured, read over its HTTP API."""

from daypack.sources.sediment.source import load_sediment

__all__ = ["load_sediment"]
