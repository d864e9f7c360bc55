"""Running trees on a table at speed, and fitting their constants."""
