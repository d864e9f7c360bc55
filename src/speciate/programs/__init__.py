"""Running evolved programs, and the classic problems of genetic programming."""
