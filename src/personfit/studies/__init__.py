"""Simulation studies that compare statistics."""
