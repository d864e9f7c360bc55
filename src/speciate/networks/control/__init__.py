"""Tasks in which a network steers something."""
