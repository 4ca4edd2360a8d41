"""Occurrences, the envelope, the packer, the ledger and the arms. No files, no database."""
