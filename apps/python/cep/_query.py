"""One query over data frames and files."""

import threading
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from cep._display import Preview
from cep._engine import Counts, Engine
from cep._errors import UserError
from cep._inputs import Duration, Table, can_be_read_again
from cep._native import Batch, Columns
from cep._rows import Rows

_T = TypeVar("_T")

_KEPT_BYTES = 64 << 20
# What a batch costs besides its values.
_BATCH_BYTES = 2048
_SHOWN_ROWS = 20


class _Run:
    """One run of the query. It keeps its batches for as long as they are few."""

    def __init__(self, engine: Engine, name: str) -> None:
        subscription = engine.subscribe(name)
        try:
            engine.start()
        except BaseException:
            engine.close()
            raise
        self.columns = subscription._schema()
        self.counts: dict[str, Counts] | None = None
        # None once it no longer holds all that has come.
        self.kept: list[Batch] | None = []
        self._engine = engine
        self._coming = subscription.batches()
        self._taken = 0
        self._bytes = 0
        self._lock = threading.Lock()

    def batch_at(self, index: int) -> Batch | None:
        with self._lock:
            if self.kept is not None and index < len(self.kept):
                return self.kept[index]
            if index != self._taken:
                raise UserError("the result has been read further by another of its readers")
            return None if self.counts is not None else self._take()

    def _take(self) -> Batch | None:
        try:
            batch = next(self._coming, None)
            if batch is None:
                self.counts = self._engine.wait()
                self._engine.close()
                return None
        except BaseException:
            self.kept, self._taken = None, -1
            self._engine.close()
            raise
        self._taken += 1
        self._bytes += batch.nbytes + _BATCH_BYTES
        if self.kept is not None and self._bytes <= _KEPT_BYTES:
            self.kept.append(batch)
        else:
            self.kept = None
        return batch


class Result(Rows):
    """The rows of a query, which runs as far as they are read.

    It can be read any number of times. Up to 64 MB of it are kept for that; past those, the query
    is run again.
    """

    def __init__(self, start: Callable[[], _Run], can_repeat: bool) -> None:
        self._start = start
        self._can_repeat = can_repeat
        self._run = start()

    @property
    def counts(self) -> dict[str, Counts] | None:
        """What became of each source's rows; None until the result has been read to its end."""
        return self._run.counts

    def batches(self) -> Iterator[Batch]:
        if self._run.kept is None:
            if not self._can_repeat:
                raise UserError("the result has been read, and its input cannot be read again")
            self._run = self._start()
        run, index = self._run, 0
        while (batch := run.batch_at(index)) is not None:
            index += 1
            yield batch

    def _schema(self) -> Columns:
        return self._run.columns

    def _preview(self) -> Preview:
        rows: list[list[str]] = []
        for batch in self.batches():
            rows += batch.texts(_SHOWN_ROWS + 1)
            if len(rows) > _SHOWN_ROWS:
                break
        return Preview(self._schema().items(), rows[:_SHOWN_ROWS], len(rows) <= _SHOWN_ROWS)

    def __repr__(self) -> str:
        return self._preview().as_text()

    def _repr_html_(self) -> str:
        return self._preview().as_html()


def _for_each(
    key: str, given: _T | Mapping[str, _T] | None, tables: Mapping[str, Table]
) -> Mapping[str, _T]:
    if given is None:
        return {}
    if not tables:
        raise UserError(f"there is no table for {key!r}; pass one by name, as in t='trades.csv'")
    if not isinstance(given, Mapping):
        return dict.fromkeys(tables, given)
    if unknown := given.keys() - tables.keys():
        raise UserError(f"{key!r} names {min(unknown)!r}, which is none of the tables")
    return given


def query(
    sql: str,
    /,
    *,
    time: str | Mapping[str, str] | None = None,
    delay: Duration | Mapping[str, Duration] | None = None,
    **tables: Table,
) -> Result:
    """Runs SQL over the named tables. Each is a path, a glob, a list of paths, or anything with
    `__arrow_c_stream__`, such as a data frame.

    `time` is the column of event time, as "ts" or "ts:ms"; by default it is a table's only
    TIMESTAMP. `delay` is how far out of order rows may be, as "2s" or "all". Each applies to every
    table, or is a dict by the tables' names.

    Raises UserError at once for a mistake in the query.
    """
    times = _for_each("time", time, tables)
    delays: Mapping[str, Duration] = _for_each("delay", delay, tables)
    name = "query"
    while name in map(str.lower, tables):
        name += "_"

    def start() -> _Run:
        engine = Engine()
        for each, table in tables.items():
            engine.add_table(each, table, time=times.get(each), delay=delays.get(each))
        engine.add_query(name, sql)
        return _Run(engine, name)

    return Result(start, all(map(can_be_read_again, tables.values())))
