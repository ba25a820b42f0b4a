"""Built-in abilities."""
