"""A run's state on disk: data only, versioned, and tied to its problem.

The file is a first line naming the format and version, the SHA-256 of the rest, and an
uncompressed NumPy .npz archive. Its array "header" is JSON, and the others are the state's.
Each island's state has a header in the list "islands", and arrays named like "island.0.genes".
"""

import contextlib
import dataclasses
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from speciate.compiled.arrays import Array
from speciate.engine import history
from speciate.engine.archive import pack, unpack
from speciate.engine.fitness import Evaluate
from speciate.engine.flattening import check_start, flatten, restore, whole_number
from speciate.engine.method import Strategy
from speciate.engine.state import Problem, State
from speciate.engine.stored import Stored, require
from speciate.errors import InputError
from speciate.files import write_atomically

VERSION = 1
_MAGIC = b"speciate checkpoint "
_MOST_HEADER_BYTES = 2**24
_SHORTEST_WAIT, _LONGEST_WAIT = 1.0, 5.0


def describe(value: Any) -> Any:
    """What tells one space or recipe from another, as JSON. Code and addresses play no part."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        # Settings at their defaults are left out, so that a later release may add settings.
        settings = {
            field.name: described
            for field in dataclasses.fields(value)
            if field.compare
            and (described := describe(getattr(value, field.name))) != describe(field.default)
        }
        return [type(value).__name__, settings]
    if isinstance(value, np.ndarray | np.generic):
        return describe(value.tolist())
    if isinstance(value, Mapping):
        return describe(list(value.items()))
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(json.dumps(describe(item)) for item in value)
    if value is None or isinstance(value, str | int | float):
        return value
    return "function" if callable(value) else type(value).__name__


class Checkpoint:
    """The file of one run."""

    def __init__(self, path: str | os.PathLike[str], problem: Problem, method: object) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint must be a path, not {path!r}.")
        self.path, self.problem = Path(path).absolute(), problem  # the fitness may change folder
        aspects = {
            "space": problem.space,
            "method": method,
            "direction or number of objectives": problem.signs,
            "number of cases or constraints": (problem.cases, problem.outputs),
            "setting of noisy": problem.noisy,
        }
        self._identity = {
            name: hashlib.sha256(json.dumps(describe(aspect)).encode()).hexdigest()
            for name, aspect in aspects.items()
        }
        self._witness: dict[str, Array] = {}
        self.due = 0.0
        """When the next write should be, on the clock of `perf_counter`."""

    def _refusal(self, why: str) -> InputError:
        return InputError(f"The checkpoint {self.path} {why}; it was left as it is.")

    def save(self, state: State, seed: int) -> None:
        """Write the state, atomically."""
        began = perf_counter()
        if not self._witness and len(state.best_genes):
            self._witness = {"witness_genes": state.best_genes, "witness_scores": state.best_scores}
        arrays: dict[str, Any] = dict(self._witness)
        header = flatten(state, "", arrays) | {"identity": self._identity, "seed": seed}
        if state.islands:
            header["islands"] = [
                flatten(island, f"island.{number}.", arrays)
                for number, island in enumerate(state.islands)
            ]
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        body = pack(arrays)
        write_atomically(
            self.path, b"%s%d\n%s%s" % (_MAGIC, VERSION, hashlib.sha256(body).digest(), body)
        )
        now = perf_counter()
        self.due = now + min(max(50 * (now - began), _SHORTEST_WAIT), _LONGEST_WAIT)

    def load(self, seed: int | None) -> tuple[State, int] | None:
        """The stored state and its seed, or None if there is no file yet."""
        if not self.path.exists():
            if not self.path.parent.is_dir():
                raise InputError(f"The checkpoint's folder {self.path.parent} does not exist.")
            return None
        with self._refusing_damage():
            stored = Stored(self.problem, self._read())
            text = stored.array("header", range(_MOST_HEADER_BYTES), dtype=np.uint8)
            header = json.loads(text.tobytes())
            for name, digest in self._identity.items():
                if header["identity"][name] != digest:
                    also = " or other islands" if name == "method" else ""
                    raise self._refusal(f"is from a run with another {name}{also}")
            own_seed = whole_number(header["seed"], 2**128)
            if seed not in (None, own_seed):
                raise self._refusal(f"is from a run with another seed, {own_seed}")
            state = restore(header, stored, len(history.COLUMNS), 0)
            if len(state.best_genes) or "witness_genes" in stored:
                self._witness = {
                    "witness_genes": stored.genes("witness_genes", len(state.best_genes)),
                    "witness_scores": stored.scores("witness_scores"),
                }
            if self.problem.islands > 1:
                require(not len(state.population.genes) and not len(state.brood))
                state.islands = self._islands(header["islands"], stored, state.generations)
            return state, own_seed

    def _islands(self, headers: Any, stored: Stored, first_row: int) -> list[State]:
        own: dict[str, dict[str, Array]] = {}
        for name, array in stored.under("island.").arrays.items():
            number, rest = name.split(".", 1)
            own.setdefault(number, {})[rest] = array
        return [
            restore(header, Stored(self.problem, own[str(at)]), history.ISLAND_COLUMNS, first_row)
            for at, header in zip(range(self.problem.islands), headers, strict=True)
        ]

    def check_memory(self, state: State, strategy: Strategy) -> None:
        """Refuse a loaded state unless the strategy could have left it so."""
        with self._refusing_damage():
            for each in state.islands or [state]:
                population = each.population
                if each.generations:
                    strategy.check(Stored(self.problem, population.memory), population, each.brood)
                else:
                    check_start(self.problem, strategy, population, each.brood)

    @contextlib.contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            raise self._refusal("is damaged") from None

    def _read(self) -> dict[str, Array]:
        if not self.path.is_file():
            raise self._refusal("is not a file")
        with self.path.open("rb") as file:
            first_line = file.readline(40)
            if not first_line.startswith(_MAGIC):
                raise self._refusal("is damaged, or is not a speciate checkpoint")
            if int(first_line.removeprefix(_MAGIC)) != VERSION:
                raise self._refusal("is damaged, or is from a newer version of speciate")
            digest, body = file.read(32), file.read()
        if hashlib.sha256(body).digest() != digest:
            raise ValueError
        return unpack(body)

    def verify(self, state: State, evaluate: Evaluate) -> None:
        """Refuse the file unless the fitness gives an early genome and the best their old scores.

        The best alone would not do: different functions often share an optimum.
        """
        if not self._witness or self.problem.noisy:
            return
        genes = np.concatenate([self._witness["witness_genes"], state.best_genes])
        stored = np.stack([self._witness["witness_scores"], state.best_scores])
        if np.array_equal(genes[0], genes[1]):
            genes, stored = genes[:1], stored[:1]
        scores = np.empty_like(stored)
        self.problem.grade(evaluate(genes), scores, state.record)
        # A batch of another size may round differently.
        scale = np.abs(np.nan_to_num(stored, posinf=0, neginf=0)).max(axis=0)
        if not np.isclose(scores, stored, rtol=1e-9, atol=1e-12 * scale).all():
            raise self._refusal(
                "is from another fitness function, or one that needs noisy=True: a stored genome "
                "now scores differently"
            )
