"""The export to Parquet, in which each column keeps its declared type."""

import io
from collections.abc import Iterator, Sequence

from yoked.analysis.data.descriptions import EXPORT
from yoked.analysis.data.pooled import dictionary
from yoked.analysis.data.table_files import TABLES
from yoked.core.columns import Column
from yoked.exchange.contents import Cells, Contents
from yoked.exchange.export_description import description
from yoked.exchange.folders import File
from yoked.storage.tables import series

_README = ("dictionary.csv explains each column.", f"`yoked analyze` reads this folder, with the designs in {EXPORT}.")


def files(data: Contents) -> Iterator[File]:
    tables: dict[str, tuple[Sequence[Column], Cells]] = {"sessions.parquet": data.session_table()}
    tables |= {f"{table}.parquet": (data.columns[table], data.tables[table]) for table in reversed(TABLES)}
    yield "README.txt", data.readme(_README)
    yield "dictionary.csv", dictionary({name: columns for name, (columns, _) in reversed(tables.items())})
    yield EXPORT, description(data)
    for name, (columns, cells) in tables.items():
        yield name, _parquet(columns, cells)


def _parquet(columns: Sequence[Column], cells: Cells) -> bytes:
    import pandas as pd
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {"text": pa.string(), "int": pa.int64(), "float": pa.float64(), "bool": pa.bool_()}
    schema = pa.schema([pa.field(c.name, types[c.type], metadata={"description": c.help}) for c in columns])
    # By way of pandas, whose note in the file lets it read whole numbers with gaps back as whole numbers.
    frame = pd.DataFrame({column.name: series(cells[column.name], column) for column in columns})
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pandas(frame, schema, preserve_index=False), file)
    return file.getvalue()
