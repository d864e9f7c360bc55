"""Programs as compiled code sees them: `program(...)`, `program.attempt` and `program.each`.

A program is an array of nodes whose record type names its language.
"""

import math
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    signature,
)
from numba.extending import models, register_model, unbox

from speciate.compiled.arrays import Array
from speciate.compiled.kernel import kernel
from speciate.errors import InputError
from speciate.programs.codegen import OUT_OF_STEPS, WORD, ArgumentType, force
from speciate.programs.interpreters import ManyCases, OneCase
from speciate.programs.language import Language, language_of


@kernel(inline=True)
def copy_nodes(genome: Array, nodes: Any) -> int:
    """The `express` of programs."""
    for node in range(genome[0]):
        nodes[node].cell = genome[node + 1]
    return genome[0]  # type: ignore[no-any-return]


class PassedProgram(types.Array):  # type: ignore[misc]
    """The type of a program that Python passes to a compiled function."""

    def __init__(self, language: Language) -> None:
        super().__init__(language.node_type, 1, "C", name=f"Program({language.token})")


register_model(PassedProgram)(models.ArrayModel)


@unbox(PassedProgram)  # type: ignore[untyped-decorator]
def _unbox(kind: Any, program: Any, unboxer: Any) -> Any:
    nodes = unboxer.pyapi.object_getattr_string(program, "_records")
    native = unboxer.unbox(types.Array(kind.dtype, 1, "C"), nodes)
    unboxer.pyapi.decref(nodes)
    return native


def _check_inputs(typing: Any, language: Language, given: Any) -> Any:
    language.check_compiles()
    language.check_inputs(len(given))
    for found, wanted in zip(given[language.has_state :], language.variables, strict=True):
        if typing.can_convert(found, wanted) is None or (
            isinstance(found, types.Float) and wanted != types.float64
        ):
            raise InputError(f"The program was given {found} for a variable that is {wanted}.")
    return language.returns


def _check_columns(typing: Any, language: Language, given: Any) -> Any:
    language.check_compiles()
    wanted = types.Array(language.column_kind, 2, "C")
    if (
        len(given) != 1
        or not isinstance(given[0], types.Array)
        or given[0].copy(readonly=False) != wanted
    ):
        raise InputError(f"each takes one C-ordered array of {wanted.dtype}, a row a variable.")
    return language.returns[::1]


_RETURNS: dict[str, Callable[..., Any]] = {
    "__call__": _check_inputs,
    "attempt": lambda *given: types.BaseTuple.from_types((_check_inputs(*given), types.boolean)),
    "each": _check_columns,
}


def _method(owner: Any, name: str, returns: Callable[[Any, Any], Any]) -> Any:
    class Method(AbstractTemplate):  # type: ignore[misc]
        key = f"program.{name}"

        def generic(self, given: Any, keywords: Any) -> Any:
            if keywords:
                raise InputError("A program takes its inputs by position.")
            given = tuple(map(types.unliteral, given))
            return signature(returns(self.context, given), *given, recvr=owner)

    return types.BoundFunction(Method, owner)


@infer_getattr
class _ProgramMethods(AttributeTemplate):  # type: ignore[misc]
    key = types.Array

    def generic_resolve(self, program: Any, name: str) -> Any:
        if name not in _RETURNS or (language := language_of(program.dtype)) is None:
            return None
        return _method(program, name, lambda typing, given: _RETURNS[name](typing, language, given))


@infer_getattr
class _ArgumentMethods(AttributeTemplate):  # type: ignore[misc]
    key = ArgumentType

    def resolve___call__(self, argument: ArgumentType) -> Any:
        return _method(argument, "argument", lambda *_: argument.kind)


@lower_builtin(ArgumentType, ArgumentType)  # type: ignore[untyped-decorator]
def _force(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return force(context, builder, call.return_type, values[0])


def _borrowed(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """The state without reference counts, which would be slow, and leak when a run is cut short."""
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    if isinstance(kind, types.BaseTuple):
        for place, item in enumerate(kind):
            plain = _borrowed(context, builder, item, builder.extract_value(value, place))
            value = builder.insert_value(value, plain, place)
    return value


def _open(context: Any, builder: Any, kind: Any, program: Any) -> tuple[Language, Any]:
    """A program's language and the address of its root."""
    language = language_of(kind.dtype)
    assert language is not None
    if not language.is_ours:
        # This name keeps Numba from caching the caller, which could outlive a changed primitive.
        name = builder.module.get_unique_name("numba.dynamic.globals.primitives")
        marker = cgutils.add_global_variable(builder.module, WORD, name)
        marker.linkage, marker.initializer = "weak", WORD(0)
    root = context.make_array(kind)(context, builder, program).data
    return language, builder.bitcast(root, WORD.as_pointer())


def _run(context: Any, builder: Any, call: Any, values: Any) -> tuple[Any, Any]:
    """The program's value, and whether it finished."""
    language, root = _open(context, builder, call.args[0], values[0])
    given, kind = list(zip(values[1:], call.args[1:], strict=True)), language.returns
    state, state_type = given.pop(0) if language.has_state else (WORD(0), types.int64)
    words = types.UniTuple(types.int64, max(len(given), 1))
    record = types.Tuple((types.int64, state_type, words))
    machine = OneCase(context, builder.module, language, record)
    run = cgutils.alloca_once(builder, context.get_value_type(record))
    run = builder.bitcast(run, cgutils.voidptr_t)
    builder.store(WORD(language.max_steps), machine.field(builder, run, 0))
    builder.store(_borrowed(context, builder, state_type, state), machine.field(builder, run, 1))
    for position, (each, wanted) in enumerate(zip(given, language.variables, strict=True)):
        cell = machine.cell(builder, wanted, WORD(position), run)
        builder.store(context.cast(builder, *each, wanted), cell)
    status, value = context.call_conv.call_function(
        builder, machine.function(kind), kind, machine.signature(kind).args, (root, run)
    )
    finished = builder.icmp_signed("!=", status.code, OUT_OF_STEPS)
    with cgutils.if_unlikely(builder, builder.and_(status.is_error, finished)):
        context.call_conv.return_status_propagate(builder, status)
    missing = value.type(math.nan if kind == types.float64 else 0)
    return builder.select(finished, value, missing), finished


_ANY = types.VarArg(types.Any)


@lower_builtin(types.Array, types.Array, _ANY)  # type: ignore[untyped-decorator]
@lower_builtin(PassedProgram, types.Array, _ANY)  # type: ignore[untyped-decorator]
def _call(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return _run(context, builder, call, values)[0]


@lower_builtin("program.attempt", types.Array, _ANY)  # type: ignore[untyped-decorator]
def _attempt(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return context.make_tuple(builder, call.return_type, _run(context, builder, call, values))


@lower_builtin("program.each", types.Array, types.Array)  # type: ignore[untyped-decorator]
def _each(context: Any, builder: Any, call: Any, values: Any) -> Any:
    from numba.np.arrayobj import _empty_nd_impl  # slow to import, and needed only to compile

    language, root = _open(context, builder, call.args[0], values[0])
    columns = context.make_array(call.args[1])(context, builder, values[1])
    variables, cases = cgutils.unpack_tuple(builder, columns.shape)
    is_wrong = builder.icmp_signed("!=", variables, WORD(len(language.variables)))
    with cgutils.if_unlikely(builder, is_wrong):
        context.call_conv.return_user_exc(builder, InputError, (language.columns_rule,))
    results = _empty_nd_impl(context, builder, call.return_type, [cases])
    record = types.Tuple((types.int64, types.voidptr, types.int64))
    machine = ManyCases(context, builder.module, language, record)
    run = cgutils.alloca_once(builder, context.get_value_type(record))
    run = builder.bitcast(run, cgutils.voidptr_t)
    builder.store(builder.mul(cases, columns.itemsize), machine.field(builder, run, 2))
    kind, block = language.returns, WORD(language.block)
    with cgutils.for_range_slice(builder, WORD(0), cases, block) as (start, _):
        left = builder.sub(cases, start)
        count = builder.select(builder.icmp_signed("<", left, block), left, block)
        first, room = (
            builder.bitcast(builder.gep(array.data, [start]), cgutils.voidptr_t)
            for array in (columns, results)
        )
        builder.store(count, machine.field(builder, run, 0))
        builder.store(first, machine.field(builder, run, 1))
        status, source = context.call_conv.call_function(
            builder,
            machine.function(kind),
            types.voidptr,
            machine.signature(kind).args,
            (root, run, room),
        )
        with cgutils.if_unlikely(builder, status.is_error):
            context.nrt.decref(builder, call.return_type, results._getvalue())
            context.call_conv.return_status_propagate(builder, status)
        with builder.if_then(builder.icmp_unsigned("!=", source, room)):
            cgutils.raw_memcpy(builder, room, source, count, results.itemsize)
    return results._getvalue()
