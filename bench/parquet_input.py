"""A workload's input as a Parquet file."""

from dataclasses import dataclass

from inputs import Table
from programs import output_of, sql_text


@dataclass(frozen=True)
class ParquetTable(Table):
    rows: int

    def count_rows(self) -> int:
        """Also brings the file into the page cache."""
        super().count_rows()
        return self.rows


def as_parquet(table: Table, duckdb: str, source: str) -> ParquetTable:
    """Written once, as DuckDB does by default. `source` is how DuckDB reads the table."""
    path = table.path.with_suffix(".parquet")
    if not path.exists():
        partial = path.with_suffix(".partial")
        copy = f"COPY (FROM {source}) TO {sql_text(partial)} (FORMAT parquet)"
        output_of([duckdb, "-init", "/dev/null", "-c", copy])
        partial.rename(path)
    return ParquetTable(table.name, path, table.columns, table.time, False, table.count_rows())
