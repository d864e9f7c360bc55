"""The default rule learner: a search for the list that describes a table in fewest bits."""
