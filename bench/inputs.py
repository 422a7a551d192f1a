"""The workloads' input files. Each is generated once, from a fixed seed, and then kept."""

import gzip
import os
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from programs import Failure, find_built

SENSOR_COLUMNS = dict.fromkeys("sid ts x y z v a vx vy vz ax ay az".split(), "BIGINT")
QUOTE_COLUMNS = {"code": "VARCHAR", "price": "BIGINT"}
MARKET_COLUMNS = {
    "orders": {"ts": "BIGINT", "id": "BIGINT", **QUOTE_COLUMNS, "amount": "BIGINT"},
    "trades": {"ts": "BIGINT", "order_id": "BIGINT", **QUOTE_COLUMNS, "amount": "BIGINT"},
    "ticks": {"ts": "BIGINT", **QUOTE_COLUMNS},
}
REQUEST_COLUMNS = {
    "ts": "TIMESTAMP",
    **dict.fromkeys(["user", "method", "path", "agent"], "VARCHAR"),
    **dict.fromkeys(["status", "ms"], "BIGINT"),
}
WEB_COLUMNS = {
    "jsonl": REQUEST_COLUMNS | {"geo": "ROW(region VARCHAR, city VARCHAR)"},
    "csv": REQUEST_COLUMNS | {"region": "VARCHAR", "city": "VARCHAR"},
    # DuckDB reads an access log as CSV with spaces between the fields.
    "log": {
        **dict.fromkeys(["client", "ident", "user", "clock", "zone", "request"], "VARCHAR"),
        **dict.fromkeys(["status", "bytes"], "BIGINT"),
        **dict.fromkeys(["referer", "agent"], "VARCHAR"),
    },
}


@dataclass(frozen=True)
class Table:
    name: str
    path: Path
    columns: dict[str, str]
    time: str
    has_header: bool

    def count_rows(self) -> int:
        """Reads the whole file, which also brings it into the page cache."""
        with (gzip.open if self.path.suffix == ".gz" else open)(self.path, "rb") as file:
            lines = sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 18), b""))
        return lines - self.has_header


@dataclass(frozen=True)
class Inputs:
    folder: Path
    programs: Path
    scale: float

    def sensors(self, minutes: float) -> list[Table]:
        length = f"{min(minutes * self.scale, 60):g}"
        simulate = ["cep", "soccer", "simulate", "--minutes", length, "--seed", "1", "--out", "-"]
        path = self._generate(f"sensors-{length}min.csv", simulate)
        return [Table("sensors", path, SENSOR_COLUMNS, "ts:ps", has_header=False)]

    def orders_and_trades(self, rows: int, keys: str) -> list[Table]:
        return [self._market(name, rows, keys) for name in ("orders", "trades")]

    def ticks(self, rows: int, symbols: int | None = None) -> list[Table]:
        return [self._market("ticks", rows, *([str(symbols)] if symbols else []))]

    def requests(self, rows: int, form: str) -> list[Table]:
        count = str(max(1, round(rows * self.scale)))
        path = self._generate(f"requests-{count}.{form}", ["cep_web_data", form, count])
        return [Table("requests", path, WEB_COLUMNS[form], "ts", has_header=form == "csv")]

    def auctions(self, events: int, labels: int) -> tuple[Path, Path]:
        program = "cep_nexmark_data"
        return (
            self._generate(f"nexmark-{events}.jsonl", [program, "events", str(events)]),
            self._generate(f"nexmark-labels-{labels}.csv", [program, "side", str(labels)]),
        )

    def gzipped(self, table: Table) -> Table:
        path = self._write(table.path.name + ".gz", ["gzip", "--stdout", table.path])
        return replace(table, path=path)

    def dealt(self, table: Table, count: int) -> list[Path]:
        """Files that take the lines of one with no header in turn, as so many gateways might."""
        return [
            self._write(
                f"{table.path.stem}-{i}-of-{count}.csv", ["awk", f"NR % {count} == {i}", table.path]
            )
            for i in range(count)
        ]

    def without_header(self, table: Table) -> Table:
        if not table.has_header:
            return table
        path = self._write(table.path.stem + "-bare.csv", ["tail", "-n", "+2", table.path])
        return replace(table, path=path, has_header=False)

    def _market(self, name: str, rows: int, *keys: str) -> Table:
        request = [name, str(max(1, round(rows * self.scale))), *keys]
        path = self._generate("-".join(request) + ".csv", ["cep_market_data", *request])
        return Table(name, path, MARKET_COLUMNS[name], "ts:us", has_header=True)

    def _generate(self, name: str, command: list[str]) -> Path:
        return self._write(name, [find_built(self.programs, command[0]), *command[1:]])

    def _write(self, name: str, command: list) -> Path:
        path = self.folder / name
        if path.exists():
            return path
        self.folder.mkdir(parents=True, exist_ok=True)
        print(f"generating {path}", file=sys.stderr)
        # An interrupted run must not leave half a file under the final name.
        partial = path.with_suffix(f".partial-{os.getpid()}")
        with open(partial, "wb") as out:
            if subprocess.run(command, stdout=out).returncode != 0:
                raise Failure(f"could not generate {path}")
        return partial.rename(path)
