"""The island model: several populations that evolve apart and exchange migrants."""
