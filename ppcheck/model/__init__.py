"""The Model, an immutable value, and what depends on what in it."""
