"""Trees of primitives, stored flat, with their operators."""
