"""Advancing states through time. Nothing here knows of doses."""
