"""Parquet files: as rows of text cells like any other table, or by column with their own types."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from yoked.core.columns import Column, ColumnType, Value
from yoked.core.errors import InputError, quote
from yoked.tables.cells import MAX_UNPACKED_BYTES, Rows, check_shape, check_size
from yoked.tables.objects import object_rows

_ROWS_AT_ONCE = 64
_BUFFER_BYTES = 4_000_000
_TYPES: dict[str, ColumnType] = {
    "string": "text", "large_string": "text", "int64": "int", "double": "float", "bool": "bool",
}  # fmt: skip


@contextmanager
def opened(path: Path, data: bytes | None = None, mend: str = "Download or save it again.") -> Iterator[Any]:
    """As a `pyarrow.parquet.ParquetFile`. Damage may come to light anywhere in the block.

    Without `data` it is read from the disk with a buffer, so that a row group comes page by page.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        if data is not None:
            yield pq.ParquetFile(io.BytesIO(data))
        else:
            with pa.OSFile(str(path)) as file:  # Python's own file would copy each page once more
                yield pq.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: this is not a readable Parquet file. {mend}") from error
    finally:
        pa.default_memory_pool().release_unused()


def checked_names(path: Path, file: Any, most_rows: int, most_columns: int) -> list[str]:
    """Those of an open file's columns, without pandas's index, if the table is within the limits."""
    names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    check_shape(path, file.metadata.num_rows, len(names), most_rows, most_columns)
    return names


def parquet_rows(path: Path, data: bytes, most_rows: int, most_columns: int) -> Rows:
    too_large = f"{path}: the table unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB"
    with opened(path, data) as file:
        keys = checked_names(path, file, most_rows, most_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > MAX_UNPACKED_BYTES:
            raise InputError(too_large)
        objects: list[dict[str, Any]] = []
        size = 0
        for batch in file.iter_batches(_ROWS_AT_ONCE, columns=keys, use_threads=False):
            rows = batch.to_pylist()
            size += len(str(rows))  # a value that repeats is stored once, so the stated size is only the least
            if size > MAX_UNPACKED_BYTES:
                raise InputError(too_large)
            objects += rows
    return object_rows(keys, objects)


def typed_columns(
    path: Path, data: bytes, known: dict[str, Column], most_rows: int, mend: str
) -> tuple[list[Column], dict[str, list[Value]]]:
    """A column that is `known` must have its declared type."""
    with opened(path, data, mend) as file:
        check_size(path, file.metadata.num_rows, most_rows, "rows")
        columns = []
        for field in file.schema_arrow:
            kind = _TYPES.get(str(field.type))
            column = known.get(field.name) or Column(field.name, kind or "text")
            if kind != column.type:
                raise InputError(f"{path}: {quote(field.name)} holds {field.type}; expected {column.type}. {mend}")
            columns.append(column)
        return columns, file.read(use_threads=False).to_pydict()
