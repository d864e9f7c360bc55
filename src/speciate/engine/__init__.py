"""The one loop, and what it is made of: selection, survival, evaluation and stopping."""
