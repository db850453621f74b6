"""Stratified predictive checks for PK/PD and QSP models."""
