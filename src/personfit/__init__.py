"""personfit."""
