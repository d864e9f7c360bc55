"""A formula as plain data, and the ways to write it."""
