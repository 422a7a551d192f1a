"""What goes wrong, and where."""

from collections.abc import Iterable
from typing import NamedTuple


class Error(Exception):
    """The base of cep's exceptions."""


class Problem(NamedTuple):
    """One mistake. Lines and columns count from 1, and are 0 if it has no place."""

    message: str
    file: str = ""
    line: int = 0
    column: int = 0
    hint: str = ""


class UserError(Error):
    """Mistakes in a query, a topology or a row. `line` and `column` are those of the first."""

    def __init__(self, text: str, problems: Iterable[tuple[str, str, int, int, str]] = ()) -> None:
        super().__init__(text.rstrip().removeprefix("error: "))
        self.problems = [Problem(*each) for each in problems] or [Problem(text)]
        self.message, self.file, self.line, self.column, self.hint = self.problems[0]


class RunError(Error):
    """A failure while rows flow. If Python code raised, that exception is its cause."""


class LostRowsWarning(UserWarning):
    """A run has ended, and its results lack rows that were late, rejected or dropped."""
