"""Where replicates come from: a model, a table or virtual patients."""
