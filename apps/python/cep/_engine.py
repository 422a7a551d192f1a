"""Runs queries inside the program: describe the run, start it, push rows, and finish."""

import atexit
import json
import logging
import os
import sys
import threading
import time as clock
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, ParamSpec, TypeVar

from cep import _native
from cep._errors import LostRowsWarning, RunError, UserError
from cep._inputs import (
    ArrowSchema,
    ArrowStream,
    Duration,
    Path,
    Setting,
    Table,
    arrow_stream_of,
    paths_in,
    setting_text,
)
from cep._native import ArrowReader, Batch, Columns
from cep._stream import Stream
from cep._subscription import POLL_S, CallbackListener, Listener, Mailbox, Subscription

_P = ParamSpec("_P")
_T = TypeVar("_T")


class Counts(NamedTuple):
    """What became of the rows of one source, query or sink."""

    read: int
    late: int
    rejected: int
    dropped: int


class _Resources:
    """What has to be shut down, whether the Engine is closed, collected or left until the exit."""

    def __init__(self, native: _native.Engine) -> None:
        self.native = native
        self.mailboxes: dict[str, Mailbox] = {}
        self.takes_checkpoints = False
        self._process = os.getpid()
        _unclosed.add(self)

    def close(self) -> None:
        # A forked child has none of the engine's threads, and would wait for them for ever.
        if self._process != os.getpid():
            return
        with suppress(UserError):
            self.native.stop()
        for mailbox in self.mailboxes.values():
            mailbox.close(self.takes_checkpoints)
        self.native.close()
        _unclosed.discard(self)

    def close_when_collected(self) -> None:
        # The collector may be running on one of the threads that have to end.
        if threading.get_ident() == threading.main_thread().ident:
            self.close()
        else:
            threading.Thread(target=self.close).start()


_unclosed: set[_Resources] = set()


@atexit.register
def _close_all() -> None:
    for each in list(_unclosed):
        each.close()


def _interruptibly(call: Callable[[], _T]) -> _T:
    """For a call that may wait for a feed to speak, and cannot be told to give up."""
    outcome: Future[_T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(POLL_S)
    return outcome.result()


def _noting(errors: list[BaseException], function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Keeps the first exception, of which only the text can pass through the engine."""

    def noted(*arguments: _P.args, **named: _P.kwargs) -> _T:
        try:
            return function(*arguments, **named)
        except BaseException as error:
            errors[:] = errors or [error]
            raise

    return noted


def _warn_caller(message: str) -> None:
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, LostRowsWarning, stacklevel=level)


class Engine:
    """The calls up to `start` describe one topology, in any order. Made after it, they take effect
    together at the next `reload`. An engine runs once.

    `settings` are those of a topology's [engine] table, such as `strict=True`. Warnings go to the
    logger "cep", unless `on_warning` takes them. Leaving a `with` block stops the run.
    """

    def __init__(
        self,
        *,
        threads: int = 0,
        on_warning: Callable[[str], object] | None = None,
        **settings: Setting,
    ) -> None:
        self._native = _native.Engine(threads, on_warning or logging.getLogger("cep").warning)
        self._resources = _Resources(self._native)
        weakref.finalize(self, self._resources.close_when_collected).atexit = False  # type: ignore[misc]
        self._streams: list[_native.InputStream] = []
        self._removed: list[Mailbox] = []
        self._errors: list[BaseException] = []
        self._has_started = False
        self._outcome: tuple[dict[str, Counts], list[str]] | None = None
        for key, value in settings.items():
            self.set(f"engine.{key}", value)

    def add_stream(
        self,
        name: str,
        columns: Mapping[str, str] | ArrowSchema | ArrowStream,
        *,
        time: str | None = None,
        delay: Duration | None = None,
    ) -> Stream:
        """A source that the program pushes into. Its columns are names with SQL types, or those of
        an Arrow schema or a data frame."""
        if isinstance(columns, ArrowSchema):
            found = Columns.of_schema(columns.__arrow_c_schema__())
        elif isinstance(columns, Mapping):
            found = Columns(list(columns.items()))
        else:
            found = ArrowReader(arrow_stream_of(columns)).columns()
        native = self._native.add_stream(name, found, time or "", setting_text(delay or "0s"))
        self._streams.append(native)
        return Stream(self, native, found)

    def add_table(
        self, name: str, table: Table, *, time: str | None = None, delay: Duration | None = None
    ) -> None:
        """A source that reads a data frame or files to their end."""
        if paths := paths_in(table):
            path = paths[0] if len(paths) == 1 else paths
            self.add_source(name, "file", path=path, time=time, delay=delay)
        else:
            stream = arrow_stream_of(table)
            self._native.add_arrow_source(name, stream, time or "", setting_text(delay or "0s"))

    def add_query(self, name: str, sql: str) -> None:
        """A query, which reads any other part by its name."""
        self._native.add_query(name, sql)

    def add_source(self, name: str, type: str, **settings: Setting | None) -> None:
        """What [sources.NAME] is in a topology."""
        self._add_part(self._native.add_source, "sources", name, type, settings)

    def add_stage(self, name: str, type: str, **settings: Setting | None) -> None:
        """What [stages.NAME] is in a topology."""
        self._add_part(self._native.add_stage, "stages", name, type, settings)

    def add_sink(self, name: str, type: str, **settings: Setting | None) -> None:
        """What [sinks.NAME] is in a topology."""
        self._add_part(self._native.add_sink, "sinks", name, type, settings)

    def add_topology(self, path: Path) -> None:
        """All that a topology file holds."""
        self._native.add_topology(os.fspath(path))

    def set(self, key: str, value: Setting) -> None:
        """Changes a key as `cep run --set` does: set("checkpoints.dir", "saved")."""
        self._native.set(f"{key}={setting_text(value)}")

    def add_function(
        self, name: str, function: Callable[..., object], parameters: Sequence[str], result: str
    ) -> None:
        """A SQL function with these SQL types. It is given a pyarrow array for each parameter, and
        returns as many values, in anything that `pyarrow.array` takes. Each value must depend only
        on its own row. A row with a NULL argument is left out, and gives NULL."""
        import pyarrow

        def compute(batch: Batch) -> object:
            values = function(*pyarrow.record_batch(batch).columns)
            if not isinstance(values, pyarrow.Array | pyarrow.ChunkedArray):
                values = pyarrow.array(values)
            return arrow_stream_of(pyarrow.table({"result": values}))

        self._native.add_function(name, parameters, result, _noting(self._errors, compute))

    def subscribe(
        self, stream: str, callback: Callable[[dict[str, Any]], object] | None = None
    ) -> Subscription:
        """A stream's rows: to iterate over, or for a callback, on a thread of its own. A slow
        callback holds the run back, and one that raises fails it."""
        if callback is None:
            mailbox = Mailbox()
            subscription = self._listen(stream, mailbox)
            self._resources.mailboxes[subscription.name] = mailbox
            return subscription

        def each_row(batch: Batch) -> None:
            for row in batch.rows():
                callback(row)

        return self.subscribe_batches(stream, each_row)

    def subscribe_batches(self, stream: str, callback: Callable[[Batch], object]) -> Subscription:
        """The same for a callback that takes many rows at a time."""
        return self._listen(stream, CallbackListener(_noting(self._errors, callback)))

    def remove(self, part: str | Subscription) -> None:
        """Takes out a source, stage, query, sink or subscription."""
        name = part if isinstance(part, str) else part.name
        self._native.remove(name)
        if mailbox := self._resources.mailboxes.get(name):
            self._removed.append(mailbox)

    def start(self) -> None:
        """Checks everything, and starts. With checkpoints, it resumes from the newest."""
        with self._stopping_at_interrupt():
            _interruptibly(self._native.start)
        self._has_started = True
        self._resources.takes_checkpoints = self._native.takes_checkpoints()

    def reload(self) -> list[str]:
        """Switches to what is now described, and says what was kept, reset, added and removed. If
        it raises UserError, the run goes on as it was and the changes are forgotten."""
        removed, self._removed = self._removed, []
        for mailbox in removed:
            mailbox.is_removed = True
        try:
            with self._waiting():
                return _interruptibly(self._native.reload)
        except UserError:
            for mailbox in removed:
                mailbox.is_removed = False
            raise

    def checkpointed_rows(self, stream: str) -> int:
        """How many of a pushed stream's rows are in a checkpoint. After `start`, push the rest."""
        return self._native.checkpointed_rows(stream)

    def stop(self) -> None:
        """Has every source stop reading, and returns at once. What was read flows to the end, or
        into a last checkpoint."""
        with suppress(UserError):
            self._native.stop()

    def wait(self, timeout: float | None = None) -> dict[str, Counts]:
        """Waits until every source has ended, and gives the counts by name. Raises RunError if the
        run failed, and TimeoutError if it has not ended after so many seconds."""
        if self._outcome is None:
            deadline = clock.monotonic() + (float("inf") if timeout is None else timeout)
            with self._waiting():
                while not self._native.wait_for(round(POLL_S * 1000)):
                    if clock.monotonic() >= deadline:
                        raise TimeoutError("the run has not ended")
        counts, failures = self._outcome or self._conclude()
        if failures:
            raise RunError("\n".join(failures)) from next(iter(self._errors), None)
        return counts

    def finish(self) -> dict[str, Counts]:
        """Closes the pushed streams, and waits."""
        if self._has_started:
            for stream in self._streams:
                stream.close()
        return self.wait()

    def close(self) -> None:
        """Stops the run and waits for it. Rows that no subscription has yet been given are lost,
        unless there are checkpoints."""
        self._resources.close()

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        try:
            if raised is None and self._has_started and self._outcome is None:
                self.stop()
                if self._resources.takes_checkpoints:
                    for mailbox in self._own_mailboxes():
                        mailbox.close(must_deliver=True)
                self.wait()
        finally:
            self.close()

    def _add_part(
        self,
        add: Callable[[str, str, dict[str, str]], None],
        section: str,
        name: str,
        kind: str,
        settings: Mapping[str, Setting | None],
    ) -> None:
        given = {key: value for key, value in settings.items() if value is not None}
        add(name, kind, {key: setting_text(value) for key, value in given.items()})
        # Only `set` takes a list whose items may hold commas.
        for key, value in given.items():
            if isinstance(value, list | tuple):
                self.set(f"{section}.{json.dumps(name, ensure_ascii=False)}.{key}", value)

    def _listen(self, stream: str, listener: Listener) -> Subscription:
        return Subscription(self, self._native.listen(stream, listener), listener)

    def _conclude(self) -> tuple[dict[str, Counts], list[str]]:
        reports, failures = self._native.wait()
        counts, losses = {}, []
        for name, is_source, read, late, rejected, dropped, notes in reports:
            if late or rejected or dropped:
                lost = f"{name}: {late} late, {rejected} rejected, {dropped} dropped"
                losses.append("; ".join([lost, *notes]))
            if is_source or late or rejected or dropped:
                counts[name] = Counts(read, late, rejected, dropped)
        self._outcome = counts, failures
        if losses and not failures:
            _warn_caller("rows were left out of the result. " + "\n".join(losses))
        return self._outcome

    def _own_mailboxes(self) -> list[Mailbox]:
        mailboxes = list(self._resources.mailboxes.values())
        return [each for each in mailboxes if each.reader == threading.get_ident()]

    @contextmanager
    def _stopping_at_interrupt(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self.stop()
            raise

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        """While this thread waits for the run, the run must not wait for it to read. But a
        checkpoint must not count rows that are only in memory."""
        own = [] if self._resources.takes_checkpoints else self._own_mailboxes()
        for mailbox in own:
            mailbox.set_unbounded(True)
        try:
            with self._stopping_at_interrupt():
                yield
        finally:
            for mailbox in own:
                mailbox.set_unbounded(False)
