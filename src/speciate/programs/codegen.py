"""An interpreter's machine code: one switch over the primitives, with each inlined in its case.

There is a recursive function for each kind of value. It is built as LLVM code in the module of
the compiled function that runs the program, so it is optimised and cached with that function.
"""

from abc import ABC, abstractmethod
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from speciate.errors import InputError
from speciate.programs.language import Instruction, Language
from speciate.spaces.trees.nodes import BOX, FIELD, SIZE_BITS

WORD = ir.IntType(64)
_MOST_INLINED = 8  # terminals; the code grows as their number times that of all arguments
NODE = types.CPointer(types.int64)
OUT_OF_STEPS = ir.IntType(32)(-77)
"""A status that Numba does not use. It passes through primitives as an exception would."""


class ArgumentType(types.Type):  # type: ignore[misc]
    """An unevaluated argument, which is called to get a value of `kind`."""

    def __init__(self, kind: Any) -> None:
        self.kind = kind
        super().__init__(f"Unevaluated({kind})")


@register_model(ArgumentType)
class _ArgumentModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, argument: ArgumentType) -> None:
        fields = [("evaluate", types.voidptr), ("node", NODE), ("run", types.voidptr)]
        super().__init__(manager, argument, fields)


def checked_call(context: Any, builder: Any, function: Any, signature: Any, *values: Any) -> Any:
    """Call a function, and leave the caller if it raises or runs out of steps."""
    convention = context.call_conv
    status, value = convention.call_function(
        builder, function, signature.return_type, signature.args, values
    )
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return value


def force(context: Any, builder: Any, kind: Any, argument: Any) -> Any:
    """Evaluate an unevaluated argument, at the cost of one step."""
    evaluate, node, run = cgutils.unpack_tuple(builder, argument, 3)
    counter, convention = builder.bitcast(run, WORD.as_pointer()), context.call_conv
    left = builder.sub(builder.load(counter), WORD(1))
    builder.store(left, counter)
    with cgutils.if_unlikely(builder, builder.icmp_signed("<", left, WORD(0))):
        convention._return_errcode_raw(builder, OUT_OF_STEPS)
    signature = kind(NODE, types.voidptr)
    pointer = convention.get_function_type(kind, signature.args).as_pointer()
    return checked_call(context, builder, builder.bitcast(evaluate, pointer), signature, node, run)


def resolve(typing: Any, instruction: Instruction, state: Any) -> tuple[Any, Any]:
    """Compile a primitive for this type of state. Returns its Numba type and its signature."""
    given = [ArgumentType(kind) if instruction.lazy else kind for kind in instruction.arguments]
    function = typing.resolve_value_type(instruction.function)
    signature = typing.resolve_function_type(
        function, (state,) * instruction.takes_state + tuple(given), {}
    )
    if signature is None:
        raise InputError(f"The primitive {instruction.name} does not compile for its arguments.")
    found, wanted = types.unliteral(signature.return_type), instruction.returns
    # Python would keep the value as it is, so a cast that loses something would differ from it.
    fitting = [types.NoneType, types.Boolean, types.Integer, types.Float]
    fitting = fitting[: {types.boolean: 2, types.float64: 4}.get(wanted, 3)]
    if not isinstance(found, tuple(fitting)):
        raise InputError(f"The primitive {instruction.name} returns {found} in place of {wanted}.")
    return function, signature


class Interpreter(ABC):
    """Builds the functions. Each takes a node, and `run`, the address of a tuple of `record`."""

    inlines_leaves = False

    def __init__(self, context: Any, module: Any, language: Language, record: Any) -> None:
        self.context, self.module, self.language, self.record = context, module, language, record
        self._functions: dict[Any, Any] = {}

    @abstractmethod
    def signature(self, kind: Any) -> Any:
        """The signature of the function for this kind of value."""

    @abstractmethod
    def constant(self, builder: Any, kind: Any, value: Any, given: Any) -> Any:
        """What the function returns for a constant. `given` are its arguments."""

    @abstractmethod
    def variable(self, builder: Any, kind: Any, position: Any, given: Any) -> Any:
        """What it returns for a variable."""

    @abstractmethod
    def operation(self, builder: Any, instruction: Instruction, nodes: Any, given: Any) -> Any:
        """What it returns for a primitive whose arguments start at `nodes`."""

    def field(self, builder: Any, run: Any, position: int) -> Any:
        """The address of one item of the record."""
        record = builder.bitcast(run, self.context.get_value_type(self.record).as_pointer())
        return cgutils.gep_inbounds(builder, record, 0, position)

    def apply(self, builder: Any, instruction: Instruction, state: Any, values: Any) -> Any:
        """Call a primitive. `values` begin with the state if it takes that."""
        context = self.context
        function, signature = resolve(context.typing_context, instruction, state)
        if not instruction.lazy:
            kinds = (state,) * instruction.takes_state + instruction.arguments
            given = zip(values, kinds, signature.args, strict=True)
            values = [context.cast(builder, *each) for each in given]
        result = context.get_function(function, signature)(builder, values)
        if signature.return_type == types.none:
            return context.get_constant_null(instruction.returns)
        return context.cast(builder, result, signature.return_type, instruction.returns)

    def function(self, kind: Any) -> Any:
        """The function that evaluates subtrees of this kind.

        It does leaves itself, so that where it is inlined half of all nodes cost no call.
        """
        if kind not in self._functions:
            signature, name = self.signature(kind), self.module.get_unique_name("interpret")
            shape = self.context.call_conv.get_function_type(signature.return_type, signature.args)
            front, inner = (ir.Function(self.module, shape, name + end) for end in ("", ".inner"))
            front.linkage = inner.linkage = "internal"
            self._functions[kind] = front
            inner.attributes.add("noinline")
            if self.inlines_leaves and len(self._operations(kind, True)) <= _MOST_INLINED:
                front.attributes.add("alwaysinline")
            self._build(front, kind, inner)
            self._build(inner, kind, None)
        return self._functions[kind]

    def _operations(self, kind: Any, leaves: bool) -> list[tuple[int, Instruction]]:
        return [
            (number, each)
            for number, each in enumerate(self.language.instructions)
            if each.function is not None and each.returns == kind and leaves != bool(each.arguments)
        ]

    def _build(self, function: Any, kind: Any, inner: Any) -> None:
        """Build the front function, which does leaves and calls `inner`; with None, the inner."""
        context, is_front = self.context, inner is not None
        builder = ir.IRBuilder(function.append_basic_block())
        given = context.call_conv.get_arguments(function)
        returned = self.signature(kind).return_type

        def give(value: Any) -> None:
            value = context.get_return_value(builder, returned, value)
            context.call_conv.return_value(builder, value)

        cell = builder.load(given[0])
        if is_front and self.language.has_constants:
            with builder.if_then(builder.icmp_signed("<", cell, WORD(BOX))):
                number = builder.bitcast(cell, ir.DoubleType())
                number = context.cast(builder, number, types.float64, kind)
                give(self.constant(builder, kind, number, given))
        if is_front:
            with builder.if_then(
                builder.icmp_signed(">", builder.and_(cell, WORD(FIELD)), WORD(1))
            ):
                builder.ret(builder.call(inner, function.args))
        symbol = builder.and_(builder.lshr(cell, WORD(SIZE_BITS)), WORD(FIELD))
        switch = builder.switch(symbol, function.append_basic_block())
        # All variables share one case, so the processor has fewer branches to guess.
        builder.position_at_end(switch.default)
        if is_front and kind in self.language.variables:
            places = [WORD(each.position) for each in self.language.instructions]
            name = f"{function.name}.positions"
            table = cgutils.global_constant(builder, name, ir.Constant.literal_array(places))
            position = builder.load(builder.gep(table, [WORD(0), symbol]))
            give(self.variable(builder, kind, position, given))
        else:
            builder.unreachable()
        for number, instruction in self._operations(kind, is_front):
            block = function.append_basic_block()
            switch.add_case(WORD(number), block)
            builder.position_at_end(block)
            nodes = self._children(builder, given[0], len(instruction.arguments))
            give(self.operation(builder, instruction, nodes, given))

    def _children(self, builder: Any, node: Any, count: int) -> list[Any]:
        nodes = [builder.gep(node, [WORD(1)])] if count else []
        while len(nodes) < count:
            cell = builder.load(nodes[-1])
            size = builder.and_(cell, WORD(FIELD))
            if self.language.has_constants:
                size = builder.select(builder.icmp_signed("<", cell, WORD(BOX)), WORD(1), size)
            nodes.append(builder.gep(nodes[-1], [size]))
        return nodes
