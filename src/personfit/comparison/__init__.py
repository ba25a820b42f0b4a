"""Compares test forms or groups by person fit."""
