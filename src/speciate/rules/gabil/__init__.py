"""GABIL, the classic learner of rule sets as bit strings."""
