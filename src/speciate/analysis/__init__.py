"""Seeing inside a run: diversity, allele frequencies and schemata. Nothing here changes a run."""
