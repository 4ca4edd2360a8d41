"""Where histories come from."""

from daypack.sources.loading import load

__all__ = ["load"]
