"""Work that runs in other processes or on other machines."""
