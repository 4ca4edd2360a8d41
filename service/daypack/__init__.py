"""Packs a coding agent's old session into a small verbatim envelope for the next one."""

from daypack.sources import load
from daypack_selectors.history import History, Occurrence
from daypack_selectors.packer import Result, pack
from daypack_selectors.receipt import Receipt
from daypack_selectors.refusal import Refusal

__all__ = ["History", "Occurrence", "Receipt", "Refusal", "Result", "load", "pack"]
