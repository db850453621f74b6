"""Batches to tidy tables."""
