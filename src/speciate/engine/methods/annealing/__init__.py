"""The default method for orders and subsets."""
