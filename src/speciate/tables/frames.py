"""From arrays, lists and data frames to a `Table`, without importing pandas or Polars."""

from __future__ import annotations

import datetime
import sys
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
    names, sources = _split(X)
    if schema is None:
        names = names or _default_names(len(sources))
        return Table(tuple(_convert(n, s, None) for n, s in zip(names, sources, strict=True)))
    expected = [spec.name for spec in schema]
    if len(sources) != len(schema):
        raise InputError(
            f"X has {len(sources)} features, but {owner} is expecting {len(schema)} features "
            "as input."
        )
    if names and set(names) == set(expected):
        by_name = dict(zip(names, sources, strict=True))
        sources = [by_name[name] for name in expected]
    elif names and expected != _default_names(len(schema)):
        absent = [name for name in expected if name not in names]
        raise InputError(f"X lacks columns that {owner} needs: {listed(absent)}.")
    return Table(tuple(_convert(c.name, s, c) for c, s in zip(schema, sources, strict=True)))


def is_missing(value: Any) -> bool:
    """Whether an object is None, NaN, NaT or pandas' NA."""
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(value, _PLAIN) and bool(value != value)


def _default_names(count: int) -> list[str]:
    return [f"x{at}" for at in range(count)]


def _is_from(library: str, value: Any, kind: str) -> bool:
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], kind))


def _split(X: Any) -> tuple[list[str] | None, list[Any]]:
    """The columns' names, if they have any, and the columns."""
    if _is_from("pandas", X, "DataFrame"):
        sources = [series for _, series in X.items()]
    elif _is_from("polars", X, "DataFrame"):
        sources = X.get_columns()
    else:
        X = _as_matrix(X)
        sources = list(X.T)
    for size, unit in zip(X.shape, ("sample", "feature"), strict=True):
        if not size:
            raise InputError(
                f"X has 0 {unit}(s) (shape={X.shape}) while a minimum of 1 is required."
            )
    names = list(getattr(X, "columns", [None]))
    if not all(isinstance(name, str) for name in names):
        return None, sources
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"X has two columns called {twice!r}; rename one.")
    return list(map(str, names)), sources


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
    if matrix.dtype.kind != "f" or matrix.flags.f_contiguous:
        return matrix
    by_column = np.empty(matrix.shape, np.float64, order="F")
    for start in range(0, len(matrix), 1024):  # in blocks that stay in the cache
        by_column[start : start + 1024] = matrix[start : start + 1024]
    return by_column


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
