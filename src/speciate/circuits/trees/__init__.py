"""Trees as genomes, and how they grow into netlists."""
