"""Evolutionary search and learning. Start with `minimize`, `maximize` or `RuleClassifier`."""

import lazy_loader

__version__ = "0.1.0"

# The public names are listed in __init__.pyi. Each loads on first use, so that a command or a
# script imports neither Numba nor scikit-learn unless it needs them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
