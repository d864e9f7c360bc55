"""Symbolic regression: formulas that explain a column of numbers."""
