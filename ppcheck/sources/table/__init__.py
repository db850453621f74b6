"""Replicates that were simulated elsewhere, streamed from their files."""

from ppcheck.sources.table.source import open_table

__all__ = ["open_table"]
