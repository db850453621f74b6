"""Replicates drawn from a virtual population: of predicted outcomes, or of parameter sets for a model."""

from ppcheck.sources.virtual_patients.open import open_virtual_patients

__all__ = ["open_virtual_patients"]
