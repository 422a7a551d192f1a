"""Brings a stream's rows from the engine's thread to a callback, or to whoever iterates."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from cep._errors import RunError, UserError
from cep._native import Batch, Columns
from cep._rows import Rows

if TYPE_CHECKING:
    from cep._engine import Engine

# How often a thread that waits looks for Ctrl-C.
POLL_S = 0.05


class Listener:
    """What the engine tells. It holds no reference to the Engine, which can so be collected."""

    def __init__(self) -> None:
        self.columns: Columns | None = None

    def on_columns(self, columns: Columns) -> None:
        self.columns = columns

    def on_batch(self, batch: Batch) -> None:
        raise NotImplementedError

    def on_end(self, is_whole: bool) -> None:
        pass


class CallbackListener(Listener):
    def __init__(self, callback: Callable[[Batch], object]) -> None:
        super().__init__()
        self._callback = callback

    def on_batch(self, batch: Batch) -> None:
        self._callback(batch)


class Mailbox(Listener):
    """Holds the run back until the reader has come for the next batch, so that a checkpoint counts
    only the rows that it has dealt with."""

    def __init__(self) -> None:
        super().__init__()
        self.reader = threading.get_ident()
        self.is_removed = False
        # None until the end.
        self.is_whole: bool | None = None
        self._changed = threading.Condition()
        self._batches: deque[Batch] = deque()
        self._is_awaited = False
        self._is_unbounded = False
        self._is_closed = False
        self._must_deliver = False

    def on_batch(self, batch: Batch) -> None:
        with self._changed:
            self._batches.append(batch)
            self._is_awaited = False
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: self._is_awaited or self._is_unbounded or self._is_closed
            )
            if self._is_closed:
                self._batches.clear()
                if self._must_deliver and not self._is_awaited:
                    raise RunError("its rows were not all read, so the last checkpoint stands")

    def on_end(self, is_whole: bool) -> None:
        with self._changed:
            self.is_whole = is_whole
            self._changed.notify_all()

    def take(self) -> Batch | None:
        with self._changed:
            self.reader = threading.get_ident()
            while not self._batches and self.is_whole is None and not self._is_closed:
                self._is_awaited = True
                self._changed.notify_all()
                self._changed.wait(POLL_S)
            return self._batches.popleft() if self._batches else None

    def set_unbounded(self, is_unbounded: bool) -> None:
        with self._changed:
            self._is_unbounded = is_unbounded
            self._changed.notify_all()

    def close(self, must_deliver: bool) -> None:
        """Later rows are dropped, or else fail the run."""
        with self._changed:
            self._is_closed = True
            self._must_deliver = must_deliver
            self._changed.notify_all()


class Subscription(Rows):
    """A stream's rows from the start of the run, or from the reload that added the subscription.

    Each row is given once. The run waits for the reader, unless that is the thread which is waiting
    for the run: its rows are then kept in memory.
    """

    def __init__(self, engine: "Engine", name: str, listener: Listener) -> None:
        self.name = name
        self._engine = engine
        self._listener = listener
        self._unread: Iterator[dict[str, Any]] = iter(())

    def batches(self) -> Iterator[Batch]:
        while (batch := self._take()) is not None:
            yield batch

    def __iter__(self) -> "Subscription":
        return self

    def __next__(self) -> dict[str, Any]:
        while (row := next(self._unread, None)) is None:
            if (batch := self._take()) is None:
                raise StopIteration
            self._unread = iter(batch.rows())
        return row

    def _schema(self) -> Columns:
        if self._listener.columns is None:
            raise UserError("the subscription has not started; call start() or reload() first")
        return self._listener.columns

    def _take(self) -> Batch | None:
        mailbox = self._listener
        if not isinstance(mailbox, Mailbox):
            raise UserError("the rows of this subscription go to its callback")
        self._schema()
        with self._engine._stopping_at_interrupt():
            batch = mailbox.take()
        if batch is None and mailbox.is_whole is False and not mailbox.is_removed:
            self._engine.wait()
        return batch
