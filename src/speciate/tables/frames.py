"""From arrays, lists and data frames to a `Table`, without importing pandas or Polars."""

from __future__ import annotations

import datetime
import sys
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speciate.errors import InputError
from speciate.tables import categories
from speciate.tables.columns import Cells, ColumnReader
from speciate.tables.table import CategoryColumn, Column, ColumnSpec, NumberColumn, Schema, Table
from speciate.tables.words import listed

_PLAIN = (str, bytes, Real, Decimal, datetime.date, np.generic)


def table_from_data(X: Any, schema: Schema | None = None, owner: str = "the model") -> Table:
    """Convert a 2-D array, a list of rows, or a pandas or Polars frame.

    Text is read as it is in a file, except that letter case is kept; a categorical type is taken
    at its word. Columns with no names are called x0, x1, ... With a `schema`, the result has its
    names, kinds and categories, and `owner` is who the messages say expects them.
    """
    if schema is not None:
        return Table(columns_from_data(X, schema, range(len(schema)), owner)[0])
    X, names = _checked(X)
    names = names or _default_names(X.shape[1])
    sources = _sources(X, range(len(names)))
    return Table(tuple(_convert(n, s, None) for n, s in zip(names, sources, strict=True)))


def columns_from_data(
    X: Any, schema: Schema, wanted: Sequence[int], owner: str
) -> tuple[tuple[Column, ...], int]:
    """Only the columns at the `wanted` positions in the schema, and the number of rows."""
    X, names = _checked(X)
    expected, places = [spec.name for spec in schema], wanted
    if X.shape[1] != len(schema):
        raise InputError(
            f"X has {X.shape[1]} features, but {owner} is expecting {len(schema)} features "
            "as input."
        )
    if names and names != expected:
        place = {name: at for at, name in enumerate(names)}
        if not (absent := [name for name in expected if name not in place]):
            places = [place[expected[at]] for at in wanted]
        elif expected != _default_names(len(schema)):
            raise InputError(f"X lacks columns that {owner} needs: {listed(absent)}.")
    pairs = zip(wanted, _sources(X, places), strict=True)
    return tuple(_convert(expected[at], source, schema[at]) for at, source in pairs), X.shape[0]


def is_missing(value: Any) -> bool:
    """Whether an object is None, NaN, NaT or pandas' NA."""
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(value, _PLAIN) and bool(value != value)


def _default_names(count: int) -> list[str]:
    return [f"x{at}" for at in range(count)]


def _is_from(library: str, value: Any, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def _checked(X: Any) -> tuple[Any, list[str] | None]:
    """X as a frame or a matrix, and its columns' names if they have any."""
    if not (_is_from("pandas", X, "DataFrame") or _is_from("polars", X, "DataFrame")):
        X = _as_matrix(X)
    for size, unit in zip(X.shape, ("sample", "feature"), strict=True):
        if not size:
            raise InputError(
                f"X has 0 {unit}(s) (shape={X.shape}) while a minimum of 1 is required."
            )
    names = column_names(X) or [None]
    if not all(isinstance(name, str) for name in names):
        return X, None
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"X has two columns called {twice!r}; rename one.")
    return X, list(map(str, names))


def column_names(X: Any) -> list[Any]:
    """A frame's column labels; other data has none."""
    columns = getattr(X, "columns", [])
    return list(columns.tolist() if hasattr(columns, "tolist") else columns)


def _sources(X: Any, places: Sequence[int]) -> list[Any]:
    if _is_from("polars", X, "DataFrame"):
        return [X.to_series(at) for at in places]
    if _is_from("pandas", X, "DataFrame"):
        labels, by_label = column_names(X), X.columns.is_unique and X.columns.nlevels == 1
        return [X[labels[at]] if by_label else X.iloc[:, at] for at in places]
    if X.dtype.kind != "f" or X.flags.f_contiguous:
        return [X[:, at] for at in places]
    return list(gather_numbers(X, places))


def gather_numbers(matrix: NDArray[Any], places: Sequence[int]) -> NDArray[np.float64]:
    """The given columns of a matrix of numbers, each as a contiguous row."""
    wanted = np.array(places, np.intp)
    if not matrix.flags.c_contiguous:
        return np.ascontiguousarray(matrix.T[wanted], np.float64)
    gathered = np.empty((len(places), len(matrix)))
    for start in range(0, len(matrix), 512):  # in blocks that stay in the cache
        gathered[:, start : start + 512] = matrix[start : start + 512].take(wanted, axis=1).T
    return gathered


def _as_matrix(X: Any) -> NDArray[Any]:
    if hasattr(X, "toarray"):
        raise InputError("X is sparse, which is not supported; pass X.toarray().")
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.array(None), X.data)
    # As objects, the cells of a list keep their own types.
    matrix = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if matrix.dtype.kind == "c":
        raise InputError("Complex data not supported: X must hold real numbers.")
    if matrix.ndim == 1 and len(matrix) and isinstance(matrix[0], list | tuple | np.ndarray):
        raise InputError("The rows of X have different lengths.")
    if matrix.ndim != 2:
        raise InputError(
            f"X must have rows and columns, not shape {matrix.shape}. Reshape your data with "
            "reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row."
        )
    return matrix


def _convert(name: str, source: Any, spec: ColumnSpec | None) -> Column:
    if isinstance(source, np.ndarray):
        return _from_array(name, source, spec)
    if _is_from("pandas", source, "Series"):
        return _from_pandas(name, source, spec)
    return _from_polars(name, source, spec)


def _from_pandas(name: str, series: Any, spec: ColumnSpec | None) -> Column:
    dtype = series.dtype
    if dtype.name == "category":
        values, codes = series.cat.categories.tolist(), series.cat.codes.to_numpy()
        return _from_distinct(name, values, codes, spec, categorical=True)
    if isinstance(dtype, np.dtype) or (dtype.kind in "iu" and not series.hasnans):
        return _from_array(name, series.to_numpy(), spec)
    if dtype.kind in "iuf":
        return _from_array(name, series.to_numpy(np.float64, na_value=np.nan), spec)
    if getattr(dtype, "tz", None) is not None:
        return _from_array(name, series.dt.tz_convert(None).to_numpy(), spec)
    codes, values = series.factorize()
    return _from_distinct(name, values.tolist(), codes, spec, categorical=dtype.kind == "b")


def _from_polars(name: str, series: Any, spec: ColumnSpec | None) -> Column:
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype.is_decimal():
        series = series.cast(polars.Float64)
    if dtype not in (polars.String, polars.Categorical, polars.Enum):
        return _from_array(name, series.to_numpy(), spec)
    texts = series.cast(polars.String)
    values = texts.drop_nulls().unique(maintain_order=True)
    codes = texts.cast(polars.Enum(values)).to_physical().cast(polars.Int32).fill_null(-1)
    return _from_distinct(name, values.to_list(), codes.to_numpy(), spec, dtype != polars.String)


def _from_array(name: str, array: NDArray[Any], spec: ColumnSpec | None) -> Column:
    kind = array.dtype.kind
    if kind == "c" or array.ndim != 1:
        what = "Complex" if kind == "c" else "Nested"
        raise InputError(f"{what} data not supported, as in column {name!r}.")
    if kind == "b":
        return _from_distinct(name, [False, True], array.astype(np.int32), spec, categorical=True)
    if kind not in "iufMm":
        return _from_objects(name, array.tolist(), spec)
    if spec is not None and spec.kind != ("date" if kind == "M" else "number"):
        values, codes = np.unique(array, return_inverse=True)
        return _from_distinct(name, list(values), codes, spec)
    if kind in "Mm":
        ticks = array.astype("M8[us]" if kind == "M" else "m8[us]")
        seconds = np.where(np.isnat(ticks), np.nan, ticks.view(np.int64) / 1e6)
        return NumberColumn(name, seconds, is_date=kind == "M")
    numbers = np.ascontiguousarray(array, np.float64)
    if kind == "f" and (infinite := np.isinf(numbers)).any():
        raise InputError(
            f"Column {name!r} is infinite (inf) in row {infinite.argmax()}; use NaN for a "
            "missing value."
        )
    return NumberColumn(name, numbers)


def _from_objects(name: str, cells: list[Any], spec: ColumnSpec | None) -> Column:
    types = set(map(type, cells)) - {type(None)}
    numeric = bool not in types and all(issubclass(kind, Real | Decimal) for kind in types)
    if numeric and (spec is None or spec.kind == "number"):
        return _from_array(name, np.array(cells, np.float64), spec)
    try:
        values, codes = categories.factorize(cells)
    except TypeError:  # a list or a dict in a cell
        values, codes = categories.factorize(list(map(_spell, cells)))
        return _from_distinct(name, values, codes, spec, categorical=True)
    return _from_distinct(name, values, codes, spec)


def _from_distinct(
    name: str,
    values: list[Any],
    codes: NDArray[Any],
    spec: ColumnSpec | None,
    categorical: bool = False,
) -> Column:
    """Convert a column given as distinct values and positions among them, -1 for missing."""
    if spec is not None and spec.kind == "number":
        values = [int(value) if isinstance(value, bool | np.bool_) else value for value in values]
    codes = np.where(codes < 0, len(values), codes).astype(np.int32)
    used = np.bincount(codes, minlength=len(values) + 1) > 0
    texts = [_spell(value) if use else "" for value, use in zip([*values, None], used, strict=True)]
    cells = Cells(name, texts, codes)
    if spec is not None:
        return ColumnReader().read_as(spec, cells)
    if not categorical:
        return ColumnReader().read(cells)
    names, positions = categories.encode([text or None for text in texts])
    return CategoryColumn(name, positions[codes], names)


def _spell(value: Any) -> str:
    if isinstance(value, str):
        return value.replace("\0", "")
    if is_missing(value):
        return ""
    if isinstance(value, bytes):
        return _spell(value.decode(errors="replace"))
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item()
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    return _spell(str(value).removesuffix(" 00:00:00"))
