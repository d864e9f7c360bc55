"""The disk cache of compiled kernels.

Numba's own cache keeps a stale caller when a callee in another file changes, and two processes
can mix up its numbered files. This one has a file per kernel and signature, stamped with the
source of every module that the kernel can reach.
"""

import contextlib
import functools
import hashlib
import pickle
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from speciate.files import write_atomically

_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(rb"^from (speciate[\w.]*) import (\w*)", re.MULTILINE)


@functools.cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """The hash of one of our modules, and the modules of ours that it imports."""
    path = _PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
    source = path.read_bytes() if path.is_file() else b""
    imports = [(parent.decode(), name.decode()) for parent, name in _IMPORT.findall(source)]
    names = [each for parent, name in imports for each in (parent, f"{parent}.{name}") if name]
    return hashlib.sha256(source).digest(), names + [parent for parent, _ in imports]


def source_stamp(modules: Iterable[str]) -> bytes:
    """A hash of these modules, all that they import from the package, and the compiler."""
    waiting, digests = list(modules), {}
    while waiting:
        module = waiting.pop()
        if module not in digests:
            digests[module], imported = _read(module)
            waiting += imported
    tools = (sys.version, numba.__version__, np.__version__)
    return hashlib.sha256(repr((sorted(digests.items()), tools)).encode()).digest()


@functools.cache
def _announce_compiling() -> None:
    print("speciate: compiling for this machine (first use only)...", file=sys.stderr, flush=True)


class KernelCache(NullCache):  # type: ignore[misc]
    """Stores and loads the machine code of one kernel. With no writable folder it does nothing."""

    def __init__(self, function: Callable[..., Any], modules: Iterable[str]) -> None:
        self._function = function
        self._stamp = source_stamp(modules)
        self._folder: Path | None = None
        with contextlib.suppress(RuntimeError):  # Numba found no writable folder
            self._folder = Path(CompileResultCacheImpl(function).locator.get_cache_path())

    def _path(self, signature: Any, codegen: Any) -> Path:
        if self._folder is None:
            raise FileNotFoundError
        function = self._function
        machine = (codegen.magic_tuple(), numba.config.BOUNDSCHECK, sys.implementation.cache_tag)
        key = repr((function.__module__, function.__qualname__, str(signature), machine))
        return (
            self._folder
            / f"{function.__name__}.{hashlib.sha256(key.encode()).hexdigest()[:20]}.nbc"
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled kernel for these argument types, or None if it must be compiled."""
        try:
            content = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            content = b""
        if not content.startswith(self._stamp):
            _announce_compiling()
            return None
        # Running stored code needs only the runtime. Loading the whole compiler, as Numba's cache
        # does, would double the start-up time.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(content[len(self._stamp) :]))

    def save_overload(self, signature: Any, result: Any) -> None:
        """Store a newly compiled kernel."""
        if not result.library.has_dynamic_globals:
            content = self._stamp + numba.core.serialize.dumps(result._reduce())
            with contextlib.suppress(OSError):
                write_atomically(self._path(signature, result.codegen), content)
