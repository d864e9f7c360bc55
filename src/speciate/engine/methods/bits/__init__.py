"""The default method for bit strings: three searches in a race."""
