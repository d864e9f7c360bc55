"""Reading and encoding the user's tables, and the files that models are saved in."""
