"""The search for a filter's wiring, on the engine's loop."""
