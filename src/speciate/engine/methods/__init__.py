"""Methods that adapt to the problem as they go. The defaults are made of these."""
