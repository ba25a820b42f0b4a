"""Built-in cutoffs."""
