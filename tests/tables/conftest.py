import pytest

from speciate.tables.table import NumberColumn, format_bound


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def plain():
    """Columns as {name: values}, with None for missing and dates as ISO text."""

    def cells(column):
        if isinstance(column, NumberColumn):
            return [
                None if value != value else format_bound(value, True) if column.is_date else value
                for value in column.values.tolist()
            ]
        return [column.categories[code] if code >= 0 else None for code in column.codes]

    def plain(table):
        if hasattr(table, "target"):
            return {c.name: cells(c) for c in (*table.features.columns, table.target)}
        return {c.name: cells(c) for c in getattr(table, "features", table).columns}

    return plain
