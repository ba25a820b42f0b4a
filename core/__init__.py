"""Protocols and shared values."""
