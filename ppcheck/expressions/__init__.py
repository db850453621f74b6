"""Text to trees, and what can be done with a tree: evaluate, differentiate, print."""
