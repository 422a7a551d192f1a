"""What the engine is given: tables and settings."""

import json
import os
import stat
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any, Protocol, TypeAlias, runtime_checkable


@runtime_checkable
class ArrowStream(Protocol):
    """A table or data frame of pyarrow, pandas, Polars, DuckDB or any other library."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


@runtime_checkable
class ArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


class PendingResult(Protocol):
    """A DuckDB connection that has executed a query."""

    def to_arrow_table(self) -> Any: ...


Path: TypeAlias = str | os.PathLike[str]
Table: TypeAlias = ArrowStream | PendingResult | Path | Sequence[Path]
Duration: TypeAlias = str | timedelta
Setting: TypeAlias = Path | float | timedelta | Sequence[Path]


def setting_text(value: Setting) -> str:
    """As a topology's key is written with --set."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, timedelta):
        return f"{value // timedelta(microseconds=1)}us"
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if isinstance(value, Sequence):
        return json.dumps([os.fspath(each) for each in value], ensure_ascii=False)
    return str(value)


def paths_in(table: object) -> list[str] | None:
    """None unless the table is a path, or a list of them."""
    items = table if isinstance(table, list | tuple) else [table]
    paths = [os.fspath(each) for each in items if isinstance(each, str | os.PathLike)]
    return paths if paths and len(paths) == len(items) else None


def arrow_stream_of(table: object) -> object:
    """The capsule of its Arrow stream."""
    if isinstance(table, ArrowStream):
        return table.__arrow_c_stream__()
    # What DuckDB's execute gives. As a stream, the connection's next query would cut it short.
    if hasattr(table, "to_arrow_table"):
        return arrow_stream_of(table.to_arrow_table())
    raise TypeError(
        "expected a path, or a table with __arrow_c_stream__, such as a data frame; "
        f"got {type(table).__name__}"
    )


def can_be_read_again(table: object) -> bool:
    paths = paths_in(table)
    if paths is None:
        is_reader = isinstance(table, Iterator) or hasattr(table, "read_next_batch")
        return isinstance(table, ArrowStream) and not is_reader
    return not any(
        path == "-" or (os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode))
        for path in paths
    )
