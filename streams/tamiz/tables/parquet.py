"""Reader for Parquet files."""

from collections.abc import Iterator
from typing import IO, Any

from tamiz.errors import FileError
from tamiz.tables.table import Row, Table, Wanted


def read_parquet(file: IO[bytes], wanted: Wanted, source: str) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def unreadable(error: Exception) -> FileError:
        return FileError(f"{source} is no readable Parquet file ({error}). Export it again.")

    try:
        parquet = pq.ParquetFile(file)
    except (pa.ArrowException, OSError) as error:
        raise unreadable(error) from error
    columns = parquet.schema_arrow.names
    column = wanted.pick(columns, source)
    line = 0

    def rows() -> Iterator[Row]:
        nonlocal line
        try:
            for batch in parquet.iter_batches(batch_size=4096):
                for cells in _python_rows(batch):
                    line += 1
                    text = cells[column]
                    if text is None or isinstance(text, str):
                        yield Row(line, cells, text or "")
                    else:
                        yield Row(line, cells, problem=f"{column!r} is not a string")
        except (pa.ArrowException, OSError) as error:
            raise unreadable(error) from error

    return Table(column, rows(), lambda: line / max(parquet.metadata.num_rows, 1), columns)


def _python_rows(batch: Any) -> list[dict[str, Any]]:
    """A time that Python cannot hold, such as one with nanoseconds, comes as Arrow's text."""
    columns = []
    for column in batch.columns:
        try:
            columns.append(column.to_pylist())
        except (ValueError, OverflowError):
            columns.append(column.cast("string").to_pylist())
    names = batch.schema.names
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]
