"""The search for formulas, on the engine's loop."""
