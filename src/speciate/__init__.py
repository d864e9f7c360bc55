"""Evolutionary search and learning. Start with `minimize`, `maximize` or `RuleClassifier`."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"
