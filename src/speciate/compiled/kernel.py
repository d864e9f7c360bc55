"""The one decorator for compiled code."""

import functools
import operator
import types
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

import numba
from numba.core.registry import CPUDispatcher

from speciate.compiled.cache import KernelCache
from speciate.compiled.pipeline import Pipeline

Function = TypeVar("Function", bound=Callable[..., Any])

# Never "nnan" or "ninf": they would make isnan and isinf false.
_REORDERING = frozenset({"reassoc", "contract", "nsz"})


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """A kernel as other kernels see it. It has no wrapper for Python, which halves compiling."""

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        # Otherwise f(0) and f(1) would each be compiled on their own.
        return super().get_call_template(tuple(map(numba.types.unliteral, arguments)), keywords)


class Kernel:
    """A function that is compiled on first use, cached on disk, and releases the GIL."""

    def __init__(
        self, function: Callable[..., Any], options: dict[str, Any], modules: frozenset[str]
    ) -> None:
        functools.update_wrapper(self, function)
        self.function, self.options, self.modules = function, options, modules

    @property
    def is_ours(self) -> bool:
        """Whether all its source is in this package, so that the cache can tell when it changes."""
        return all(module.startswith("speciate.") for module in self.modules)

    @functools.cached_property
    def entry(self) -> Callable[..., Any]:
        """The callable for Python, without this object's overhead."""
        options = {**self.options, "nogil": True, "forceinline": False}
        dispatcher = numba.njit(pipeline_class=Pipeline, **options)(self.function)
        if self.is_ours:
            dispatcher._cache = KernelCache(self.function, self.modules)
        return cast(Callable[..., Any], dispatcher)

    @functools.cached_property
    def _callee(self) -> _Callee:
        options = {**self.options, "nopython": True, "no_cpython_wrapper": True}
        return _Callee(self.function, targetoptions=options, pipeline_class=Pipeline)

    @property
    def _numba_type_(self) -> Any:
        return self._callee._numba_type_

    __call__ = property(operator.attrgetter("entry"))  # no Python frame on the way to the kernel

    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else types.MethodType(self.entry, instance)

    def __reduce__(self) -> str:
        return self.function.__qualname__  # by name, so that the receiver uses its disk cache


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, inline: bool = False, allocates: bool = False, reorder: bool = False
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None, /, *, inline: bool = False, allocates: bool = False, reorder: bool = False
) -> Any:
    """Compile a function. Call it from Python with positional arguments, or from other kernels.

    A kernel cannot make or return arrays unless `allocates` is set: without reference counts,
    taking a row of an array is free and threads do not contend. `inline` forces inlining into
    callers. `reorder` lets float sums be regrouped, so that they vectorise, and has the loops
    unrolled when it is set on the kernel that Python calls, or on a part given to `specialise`.
    """
    # Every flag is explicit because Numba lets a callee inherit the others from its first caller.
    options = {
        "_nrt": allocates,
        "error_model": "numpy",
        "fastmath": set(_REORDERING) if reorder else False,
        "forceinline": inline,
        "no_cfunc_wrapper": True,
    }

    def decorate(function: Callable[..., Any]) -> Kernel:
        return Kernel(function, options, frozenset({function.__module__}))

    return decorate if function is None else decorate(function)


def is_compiled(function: object) -> bool:
    """Whether kernels can call `function`: it is one of ours or a `numba.njit` function."""
    if isinstance(function, CPUDispatcher):
        return bool(function.targetoptions.get("nopython"))
    return isinstance(function, Kernel)


@functools.lru_cache(maxsize=256)
def specialise(template: Callable[..., Function], *parts: Any) -> Function:
    """Compile `template(*parts)`, a loop that closes over compiled functions and Numba types.

    The parts are called directly, so they can be inlined, and the result is cached on disk when
    they are all ours.
    """
    function, names, modules = template(*parts), [], {template.__module__}
    allocates = reorder = False
    for part in parts:
        if isinstance(part, Kernel):
            names.append(f"{part.function.__module__}.{part.function.__qualname__}")
            modules |= part.modules
            allocates |= part.options["_nrt"]
            reorder |= bool(part.options["fastmath"])
        elif isinstance(part, CPUDispatcher):
            modules.add("")
            allocates = True
        else:
            names.append(str(part))
    # The name becomes the symbol in the machine code, so it must tell the variants apart.
    function.__qualname__ = f"{function.__name__}[{','.join(names)}]"
    options = cast(Kernel, kernel(allocates=allocates, reorder=reorder)(function)).options
    if "" in modules:
        options["error_model"] = "python"  # a user's function would inherit ours
    return cast(Function, Kernel(function, options, frozenset(modules)))
