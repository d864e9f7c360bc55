"""Methods for real vectors."""
