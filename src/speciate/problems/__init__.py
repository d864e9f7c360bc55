"""Problems that a TOML file describes, scored by a Python function or an outside program."""
