"""A model, a design and random draws to simulated outcomes."""
