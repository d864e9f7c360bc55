"""Calling a user's `numba.njit` function by its address, so that our loops compile only once."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def compile_for(function: Any, arguments: tuple[Any, ...]) -> tuple[int, Any]:
    """Compile `function` for these Numba types. Returns its address and the signature it has."""
    if function._can_compile:
        function.compile(arguments)
        compiled = function.overloads[arguments]
    else:  # it was declared with its own signatures
        signature = function.typingctx.resolve_overload(
            function, function.nopython_signatures, arguments, {}, unsafe_casting=False
        )
        if signature is None:
            raise TypeError(f"none of its signatures takes {', '.join(map(str, arguments))}")
        compiled = function.overloads[signature.args]
    address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    return address, compiled.signature


def caller(signature: Any) -> Callable[..., Any]:
    """Make `call(address, arguments)`, with which a kernel calls a function of this signature.

    `arguments` is a tuple. An exception in the function passes through to the kernel's caller.
    """

    def generate(context: Any, builder: Any, outer: Any, values: Any) -> Any:
        convention, returned, wanted = context.call_conv, signature.return_type, signature.args
        pointer = builder.inttoptr(
            values[0], convention.get_function_type(returned, wanted).as_pointer()
        )
        given = zip(cgutils.unpack_tuple(builder, values[1]), outer.args[1], wanted, strict=True)
        arguments = [context.cast(builder, *each) for each in given]
        status, result = convention.call_function(builder, pointer, returned, wanted, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    def call(_: Any, address: Any, arguments: Any) -> Any:
        return signature.return_type(types.int64, arguments), generate

    return intrinsic(call)  # type: ignore[no-any-return]
