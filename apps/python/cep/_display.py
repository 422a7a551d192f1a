"""The first rows of a result as a table, for a terminal or a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True)
class Preview:
    columns: Sequence[tuple[str, str]]
    rows: Sequence[Sequence[str]]
    is_whole: bool

    @property
    def _caption(self) -> str:
        count = f"{len(self.rows)} row{'' if len(self.rows) == 1 else 's'}"
        return count if self.is_whole else f"the first {count}"

    def as_text(self) -> str:
        lines = [*zip(*self.columns, strict=True), *self.rows]
        widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
        lines.insert(2, ["-" * width for width in widths])
        aligned = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join([*aligned, f"({self._caption})"])

    def as_html(self) -> str:
        head = "".join(
            f"<th>{escape(name)}<br><small>{escape(sql_type)}</small></th>"
            for name, sql_type in self.columns
        )
        body = "".join(
            f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in self.rows
        )
        # The class keeps a notebook from reading dollar signs as mathematics.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore"><thead><tr>{head}</tr></thead>'
            f"<tbody>{body}</tbody></table><p>{self._caption}</p>"
        )
