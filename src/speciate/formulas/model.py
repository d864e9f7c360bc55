"""The fitted model: a front of formulas, from short to accurate, with one of them chosen."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.display import html_table, printable
from speciate.errors import InputError, check_count
from speciate.formulas.drawing import plot_fit, plot_sizes
from speciate.formulas.expressions.text import Latex, Text, latex_name
from speciate.formulas.expressions.tree import Tree, evaluate, inputs_of, size_of, subtrees
from speciate.formulas.functions import BUILT_IN, AnyFunction, Function
from speciate.formulas.inputs import Input, shown, symbol_names
from speciate.tables.model_files import Fields, schema_to_json
from speciate.tables.table import Column, Schema, Table
from speciate.tables.words import quoted

__all__ = ["Formula", "Front", "Tree", "Vocabulary"]

MAX_SIZE = 500
MAX_DEPTH = 250
_BLOCK_ROWS = 16_384  # so that the parts of a formula stay in the cache


@dataclass(frozen=True)
class Vocabulary:
    """What the formulas of one fit are written in."""

    schema: Schema
    inputs: tuple[Input, ...]
    own_functions: tuple[Function, ...] = ()
    target: str = "y"

    @functools.cached_property
    def functions(self) -> dict[str, AnyFunction]:
        """By name."""
        return {**BUILT_IN, **{function.name: function for function in self.own_functions}}

    @functools.cached_property
    def names(self) -> list[str]:
        """Of each input's symbol."""
        return symbol_names(self.inputs, self.schema)

    @functools.cached_property
    def words(self) -> list[str]:
        """Each input as it stands in text."""
        reserved = {"pi", *self.functions}
        return [
            printable(name) if one.is_test else shown(name, reserved)
            for one, name in zip(self.inputs, self.names, strict=True)
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


@dataclass(frozen=True, repr=False)
class Formula:
    """One formula. Print it. `r2` is its R2 on the training rows, or on a sample of many."""

    tree: Tree
    r2: float
    vocabulary: Vocabulary

    @property
    def size(self) -> int:
        """The number of functions, inputs and constants."""
        return size_of(self.tree)

    @property
    def columns(self) -> list[int]:
        """The positions of the columns that it reads."""
        return sorted({self.vocabulary.inputs[at].column for at in inputs_of(self.tree)})

    def compute(self, columns: Sequence[Column], n_rows: int) -> FloatArray:
        """The value in each row, given only its own `columns`; NaN where it has no finite one."""
        given, inputs = dict(zip(self.columns, columns, strict=True)), self.vocabulary.inputs
        values = {at: inputs[at].read(given[inputs[at].column]) for at in inputs_of(self.tree)}
        answers = np.empty(n_rows)
        with np.errstate(all="ignore"):
            for start in range(0, n_rows, _BLOCK_ROWS):
                rows = slice(start, start + _BLOCK_ROWS)
                block = {at: cells[rows] for at, cells in values.items()}
                answers[rows] = evaluate(self.tree, block, self.vocabulary.functions)
                for cells in block.values():  # a power or a user's function may swallow a NaN
                    answers[rows][np.isnan(cells)] = np.nan
        answers[np.isinf(answers)] = np.nan
        return answers

    def predict(self, table: Table) -> FloatArray:
        """As `compute`, for a table that was read with the model's schema."""
        return self.compute([table.columns[at] for at in self.columns], table.n_rows)

    def sympy(self) -> Any:
        """As a SymPy expression, with a `Symbol` named after each column or test."""
        from speciate.formulas.expressions.symbolic import to_sympy

        return to_sympy(self.tree, self.vocabulary.names, self.vocabulary.functions)

    def latex(self) -> str:
        """As LaTeX for maths mode."""
        return Latex(list(map(latex_name, self.vocabulary.names))).write(self.tree)

    def notes(self) -> list[str]:
        """Sentences on how it reads text, dates and missing cells."""
        own = self.vocabulary
        used = [(own.inputs[at], own.words[at]) for at in inputs_of(self.tree)]
        notes = [
            f"{word} {' and '.join(phrases)}."
            for one, word in used
            if (phrases := one.meaning(own.schema))
        ]
        if any(one.is_test for one, _ in used):
            notes.insert(0, "A test in [brackets] is 1 where it holds and 0 elsewhere.")
        return notes

    def to_text(self) -> str:
        """The equation, followed by its `notes`."""
        return "\n".join([f"{shown(self.vocabulary.target)} = {self}", *self.notes()])

    def plot(self, table: Table, y: FloatArray, axes: Any = None) -> Any:
        """Draw how it fits rows that were read with the model's schema."""
        return plot_fit(self, table, y, axes)

    def __str__(self) -> str:
        return Text(self.vocabulary.words).write(self.tree)

    def __repr__(self) -> str:
        return f"<Formula {self}>"


@dataclass(frozen=True)
class Front:
    """Formulas from the shortest up, each more accurate than the last. Print it, or index it."""

    formulas: tuple[Formula, ...]
    pick: int
    """The position of the chosen formula."""

    @property
    def chosen(self) -> Formula:
        """The formula that predicts."""
        return self.formulas[self.pick]

    def within(self, size: int) -> Front:
        """The same front, with the most accurate formula of at most this size chosen."""
        size = check_count("size", size)
        fitting = [at for at, formula in enumerate(self.formulas) if formula.size <= size]
        if not fitting:
            raise InputError(f"The shortest formula has size {self.formulas[0].size}.")
        return replace(self, pick=fitting[-1])

    def plot(self, axes: Any = None) -> Any:
        """Draw each formula's error against its size. Returns Matplotlib's axes."""
        return plot_sizes(self, axes)

    def _repr_html_(self) -> str:
        rows = (
            ("chosen" * (at == self.pick), one, one.size, r2_text(one.r2))
            for at, one in enumerate(self.formulas)
        )
        caption = self.chosen.to_text().replace("\n", ". ", 1).replace("\n", " ")
        return html_table(caption, ("", "formula", "size", "training R²"), rows, 2)

    def __len__(self) -> int:
        return len(self.formulas)

    def __iter__(self) -> Iterator[Formula]:
        return iter(self.formulas)

    def __getitem__(self, position: int) -> Formula:
        return self.formulas[position]

    def __str__(self) -> str:
        lines = (
            f"{'*' if at == self.pick else ' '} {one.size:>4}  {r2_text(one.r2):>9}  {one}"
            for at, one in enumerate(self.formulas)
        )
        return "\n".join([f"  size  {'R2':>9}  formula", *lines])

    def to_payload(self) -> dict[str, Any]:
        """The whole model as JSON values. Users' own functions are only named."""
        own = self.chosen.vocabulary
        return {
            "columns": schema_to_json(own.schema),
            "target": own.target,
            "inputs": [one.to_json(own.schema) for one in own.inputs],
            "pick": self.pick,
            "front": [
                {"r2": one.r2, "nodes": list(map(_write_node, subtrees(one.tree)))} for one in self
            ],
        }

    @classmethod
    def from_payload(cls, payload: dict[str, Any], own: Sequence[Function] = ()) -> Front:
        """The model that `to_payload` described. Anything else raises `InputError`."""
        fields = Fields(payload)
        schema, entries = fields.schema("columns"), fields.records("inputs")
        columns = {spec.name: column for column, spec in enumerate(schema)}
        inputs = tuple(Input.from_json(entry, schema, columns) for entry in entries)
        if len({(one.column, one.category, one.is_missing) for one in inputs}) < len(inputs):
            fields.refuse("inputs", "all different")
        vocabulary = Vocabulary(schema, inputs, tuple(own), fields.text("target"))
        formulas = tuple(_read_formula(entry, vocabulary) for entry in fields.records("front"))
        sizes = [formula.size for formula in formulas]
        if not formulas or sizes != sorted(set(sizes)):
            fields.refuse("front", "one or more formulas, each longer than the last")
        return cls(formulas, fields.integer("pick", 0, len(formulas) - 1))


def r2_text(r2: float) -> str:
    """An R2 to four decimals, or to as many more as show that it is not 1."""
    if r2 > 1 - 1e-6:
        return "1" if r2 == 1 else f"1-{1 - r2:.0e}"
    if r2 < -99:
        return f"{r2:.2g}"
    return f"{round(r2, 6) + 0.0:.6f}" if r2 > 0.999 else f"{round(r2, 4) + 0.0:.4f}"


def _write_node(node: Tree) -> dict[str, Any]:
    if isinstance(node, tuple):
        return {"function": node[0]}
    return {"input": node} if isinstance(node, int) else {"number": node}


def _read_formula(entry: Fields, vocabulary: Vocabulary) -> Formula:
    nodes = entry.records("nodes")[::-1]
    shape = f"one formula in prefix order, of at most {MAX_SIZE} nodes and {MAX_DEPTH} levels"

    def read(depth: int) -> Tree:
        if not nodes or len(nodes) > MAX_SIZE or depth > MAX_DEPTH:
            entry.refuse("nodes", shape)
        node = nodes.pop()
        if node.has("number"):
            return node.number("number")
        if node.has("input"):
            return node.integer("input", 0, len(vocabulary.inputs) - 1)
        if (function := vocabulary.functions.get(name := node.text("function"))) is None:
            raise InputError(
                f"The model uses a function {quoted(name)} that is not built in; a file holds no "
                "code, so pass it to SymbolicRegressor.load(path, functions=[...])."
            )
        return (name, *[read(depth + 1) for _ in range(function.arity)])

    tree = read(1)
    if nodes:
        entry.refuse("nodes", shape)
    return Formula(tree, entry.number("r2", high=1), vocabulary)
