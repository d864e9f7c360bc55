"""Layered networks that learn from tables."""
