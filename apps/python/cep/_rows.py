"""The ways to take a result's rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from cep._native import Batch, Columns

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


class Rows(ABC):
    """Iterating gives a dict for each row, as it comes. Arrow's libraries take it as a table."""

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """The rows, many at a time."""

    @abstractmethod
    def _schema(self) -> Columns: ...

    @property
    def columns(self) -> dict[str, str]:
        """Each column's SQL type."""
        return dict(self._schema().items())

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for batch in self.batches():
            yield from batch.rows()

    def __arrow_c_schema__(self) -> object:
        return self._schema().__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        batches = self.batches()
        return self._schema().export_stream(lambda: next(batches, None))

    def to_arrow(self) -> "pyarrow.Table":
        import pyarrow

        schema = pyarrow.schema(self._schema())
        return pyarrow.Table.from_batches(map(pyarrow.record_batch, self.batches()), schema)

    def to_pandas(self) -> "pandas.DataFrame":
        return self.to_arrow().to_pandas()

    def to_polars(self) -> "polars.DataFrame":
        import polars

        # Gathered first, so that a failure is raised as ours and not as one of Polars.
        return polars.DataFrame(_Gathered(self._schema(), list(self.batches())))


class _Gathered(Rows):
    def __init__(self, columns: Columns, batches: list[Batch]) -> None:
        self._columns = columns
        self._batches = batches

    def batches(self) -> Iterator[Batch]:
        return iter(self._batches)

    def _schema(self) -> Columns:
        return self._columns
