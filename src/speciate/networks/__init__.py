"""Small feed-forward networks, trained by backpropagation, by evolution, or both."""
