"""From the search's best circuits to one that has been checked and can be built."""
