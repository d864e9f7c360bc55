"""A Python function that a problem file names as `file.py:function`."""

import functools
import importlib.util
import os
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from speciate.errors import InputError
from speciate.problems.values import EvaluationError, Variables

_COMMAND = os.urandom(8).hex()
_loading = threading.Lock()
_folders: dict[Path, set[str]] = {}
"""The folder of each file that was loaded, and the modules that were there before."""


def _described(error: BaseException, path: Path) -> str:
    """The error, and the last line of the user's file that it came through."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    return f"{type(error).__name__}: {error!s:.500}" + (f" (line {lines[-1]})" if lines else "")


@functools.cache
def _forget_neighbours(command: str) -> None:
    """Once for each command, drop the modules that earlier ones found beside their files."""
    for folder, before in _folders.items():
        for name in sys.modules.keys() - before:
            file, top = str(getattr(sys.modules[name], "__file__", "")), name.partition(".")[0]
            if file.endswith(".py") and file.startswith(str(folder / top)):
                del sys.modules[name]
    _folders.clear()
    importlib.invalidate_caches()


@functools.lru_cache(8)
def _load(path: Path, command: str) -> ModuleType:
    """A cluster's workers outlive a command, and the user may edit the files before the next."""
    _forget_neighbours(command)
    _folders.setdefault(path.parent, set(sys.modules))
    # A name of its own, so that a file called random.py does not replace that module.
    loader = SourceFileLoader(f"_speciate_problem_{path.stem}", str(path))
    specification = importlib.util.spec_from_loader(loader.name, loader)
    assert specification is not None
    module = sys.modules[loader.name] = importlib.util.module_from_spec(specification)
    sys.path.insert(0, str(path.parent))  # it may import its neighbours, as a script may
    try:
        loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"Loading {path.name} raised {_described(error, path)}.") from None
    return module


@dataclass(frozen=True)
class Function:
    """Calls the function with a dictionary of the variables. Each process loads the file once."""

    path: Path
    name: str
    variables: Variables
    command: str

    @classmethod
    def read(cls, key: str, text: object, folder: Path, variables: Variables) -> "Function":
        """From the value of `key`. The file is run now, so that its faults show at once."""
        file, _, name = text.rpartition(":") if isinstance(text, str) else ("", "", "")
        if not (file and file.isprintable() and name.isidentifier()):
            raise InputError(f'{key} must be like "file.py:function", not {text!r:.80}.')
        path = folder / file
        if not os.path.isfile(path):  # unlike Path.is_file, it takes a name that is too long
            raise InputError(f"There is no file {path!s:.300}.")
        if not callable(getattr(_load(path, _COMMAND), name, None)):
            raise InputError(f"{file} has no function called {name}.")
        return cls(path, name, variables, _COMMAND)

    def __call__(self, genome: dict[str, Any]) -> Any:
        with _loading:
            function: Callable[[Any], Any] = getattr(_load(self.path, self.command), self.name)
        try:
            return function(self.variables.values(genome))
        except (Exception, SystemExit) as error:
            raise EvaluationError(
                f"{self.path.name}:{self.name} raised {_described(error, self.path)}"
            ) from error
