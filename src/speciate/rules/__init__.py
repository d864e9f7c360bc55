"""Readable IF-THEN rules, learned from a table."""
