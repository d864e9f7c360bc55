"""The default method for whole numbers, choices and mixed genomes."""
