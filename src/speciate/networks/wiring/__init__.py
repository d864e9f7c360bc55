"""Networks whose wiring evolves as well as their weights."""
