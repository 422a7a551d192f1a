"""The end of a stream that the program pushes rows into."""

import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, TypeAlias

from cep._errors import UserError
from cep._inputs import ArrowStream, arrow_stream_of
from cep._native import ArrowReader, Batch, Columns, InputStream
from cep._values import converter_for

if TYPE_CHECKING:
    from cep._engine import Engine

Row: TypeAlias = Mapping[str, object] | Sequence[object]

_BATCH_ROWS = 8192
_PAUSE_S = 0.0005


class Stream:
    """Made by `Engine.add_stream`. Any thread may use it.

    Each push waits while the engine is behind, and gives False if the stream is closed or the run
    has ended. It raises UserError for a row that does not suit the columns.
    """

    def __init__(self, engine: "Engine", native: InputStream, columns: Columns) -> None:
        self._engine = engine
        self._native = native
        self._columns = columns
        self._types = dict(columns.items())
        self._converters = [converter_for(*each) for each in self._types.items()]

    @property
    def columns(self) -> dict[str, str]:
        """Each column's SQL type."""
        return dict(self._types)

    def push(self, /, *values: object, **named: object) -> bool:
        """One row: a value for each column, or values by name. One that is not named is NULL."""
        if values and named:
            raise TypeError("give a row's values either in order or by name")
        return self.push_rows([values or named])

    def push_rows(self, rows: Iterable[Row]) -> bool:
        """Many rows, each a dict or a tuple. They are taken 8,192 at a time."""
        remaining = iter(rows)
        while part := [self._values_of(row) for row in islice(remaining, _BATCH_ROWS)]:
            columns = zip(self._converters, zip(*part, strict=True), strict=True)
            values = [list(map(convert, column)) for convert, column in columns]
            if not self._push(Batch(self._columns, values)):
                return False
        return True

    def push_table(self, table: ArrowStream) -> bool:
        """The rows of a data frame, or of any other Arrow stream. Columns are found by name."""
        reader = ArrowReader(arrow_stream_of(table))
        while (batch := reader.next(self._columns)) is not None:
            if not self._push(batch):
                return False
        return True

    def close(self) -> None:
        """Ends the stream, which closes its windows."""
        self._native.close()

    def _values_of(self, row: Row) -> Sequence[object]:
        if isinstance(row, Mapping):
            if unknown := row.keys() - self._types.keys():
                raise UserError(f"the stream has no column {min(map(repr, unknown))}")
            return [row.get(name) for name in self._types]
        if len(row) != len(self._types):
            raise UserError(
                f"the stream has {len(self._types)} columns, and was given {len(row)}; "
                "push takes one row's values, push_rows dicts or tuples, and push_table a frame"
            )
        return row

    def _push(self, batch: Batch) -> bool:
        is_taken = self._native.offer(batch)
        if is_taken is not None:
            return is_taken
        with self._engine._waiting():
            while (is_taken := self._native.offer(batch)) is None:
                time.sleep(_PAUSE_S)
        return is_taken
