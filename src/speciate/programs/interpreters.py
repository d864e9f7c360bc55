"""The two interpreters of compiled programs: for one case, and for many at once."""

from typing import Any

from numba import types
from numba.core import cgutils

from speciate.programs.codegen import NODE, WORD, Interpreter, checked_call
from speciate.programs.language import Instruction


class OneCase(Interpreter):
    """Runs a program once. The record holds the steps left, the state, and a word a variable."""

    inlines_leaves = True

    def signature(self, kind: Any) -> Any:
        return kind(NODE, types.voidptr)

    def constant(self, builder: Any, kind: Any, value: Any, given: Any) -> Any:
        return value

    def cell(self, builder: Any, kind: Any, position: Any, run: Any) -> Any:
        """The address of a variable."""
        word = builder.gep(self.field(builder, run, 2), [WORD(0), position])
        return builder.bitcast(word, self.context.get_value_type(kind).as_pointer())

    def variable(self, builder: Any, kind: Any, position: Any, given: Any) -> Any:
        return builder.load(self.cell(builder, kind, position, given[1]))

    def operation(self, builder: Any, instruction: Instruction, nodes: Any, given: Any) -> Any:
        context, run, values = self.context, given[1], []
        for kind, node in zip(instruction.arguments, nodes, strict=True):
            function = self.function(kind)
            if instruction.lazy:
                address = builder.bitcast(function, cgutils.voidptr_t)
                values.append(cgutils.make_anonymous_struct(builder, [address, node, run]))
            else:
                signature = self.signature(kind)
                values.append(checked_call(context, builder, function, signature, node, run))
        if instruction.takes_state:
            values.insert(0, builder.load(self.field(builder, run, 1)))
        return self.apply(builder, instruction, self.record[1], values)


class ManyCases(Interpreter):
    """Runs a pure program on a block of cases, a node at a time, in loops that vectorise.

    The record holds the number of cases, the address of the first, and the bytes in a column.
    A function is given room for its values, and returns their address, which may be elsewhere.
    """

    def signature(self, kind: Any) -> Any:
        return types.voidptr(NODE, types.voidptr, types.voidptr)

    def _item(self, builder: Any, kind: Any, values: Any, case: Any) -> Any:
        pointer = self.context.get_data_type(kind).as_pointer()
        return builder.gep(builder.bitcast(values, pointer), [case], inbounds=True)

    def _each_case(self, builder: Any, run: Any) -> Any:
        return cgutils.for_range(builder, builder.load(self.field(builder, run, 0)))

    def constant(self, builder: Any, kind: Any, value: Any, given: Any) -> Any:
        _, run, room = given
        with self._each_case(builder, run) as loop:
            self.context.pack_value(
                builder, kind, value, self._item(builder, kind, room, loop.index)
            )
        return room

    def variable(self, builder: Any, kind: Any, position: Any, given: Any) -> Any:
        first, stride = (builder.load(self.field(builder, given[1], item)) for item in (1, 2))
        return builder.gep(first, [builder.mul(position, stride)])

    def operation(self, builder: Any, instruction: Instruction, nodes: Any, given: Any) -> Any:
        context, (_, run, room), function = self.context, given, builder.function
        if nodes and not hasattr(function, "rooms"):  # shared by the cases, to keep the frame small
            room.add_attribute("noalias")
            size = self.language.block * self.language.most_arguments
            function.rooms = cgutils.alloca_once(builder, WORD, size=max(size, 1))
            function.rooms.align = 64
        sources = []
        for place, (kind, node) in enumerate(zip(instruction.arguments, nodes, strict=True)):
            spare = builder.gep(function.rooms, [WORD(place * self.language.block)])
            passed = (node, run, builder.bitcast(spare, cgutils.voidptr_t))
            source = checked_call(
                context, builder, self.function(kind), self.signature(kind), *passed
            )
            sources.append((kind, source))
        with self._each_case(builder, run) as loop:
            values = [
                context.unpack_value(builder, kind, self._item(builder, kind, source, loop.index))
                for kind, source in sources
            ]
            result, kind = self.apply(builder, instruction, None, values), instruction.returns
            context.pack_value(builder, kind, result, self._item(builder, kind, room, loop.index))
        return room
