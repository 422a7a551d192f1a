"""What is compared with what, and how the two answers are checked against each other."""

import filecmp
import hashlib
import json
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from flink import Flink
from inputs import WEB_COLUMNS, Inputs, Table
from nodes import CommandWithNode
from parquet_input import as_parquet
from programs import (
    QUERIES,
    ROOT,
    Command,
    Contender,
    Failure,
    Measurement,
    output_of,
    require_same_rows,
    sql_text,
)

# This much of a simulated match is 10 million rows.
SENSOR_MINUTES = 12.4
MARKET_ROWS = 5_000_000
WEB_ROWS = 3_000_000

SPEEDS = {"sid": "BIGINT", "mean": "DOUBLE", "top": "BIGINT", "samples": "BIGINT"}
WINDOW_ANSWER = {"window_start": "TIMESTAMP", **SPEEDS}
FILTER_ANSWER = dict.fromkeys(["sid", "ts", "x", "y", "v"], "BIGINT")
AMOUNTS = dict.fromkeys(["ordered", "traded"], "BIGINT")
JOIN_ANSWER = {"ts": "BIGINT", "id": "BIGINT", "code": "VARCHAR", **AMOUNTS}
PATTERN_ANSWER = {"code": "VARCHAR", **dict.fromkeys(["start_ts", "top", "end_ts"], "BIGINT")}
JSON_ANSWER = {"window_start": "TIMESTAMP", "region": "VARCHAR", "failures": "BIGINT", "mean": "DOUBLE"}
REGEX_ANSWER = {"item": "VARCHAR", "requests": "BIGINT"}
LOG_ANSWER = {"window_start": "TIMESTAMP", **dict.fromkeys(["status", "requests", "bytes"], "BIGINT")}


@dataclass(frozen=True)
class Contest:
    """`check` is given our measurement after each pair. It raises Failure, or says what agreed."""

    tables: list[Table]
    ours: Command
    baseline: Contender
    check: Callable[[Measurement], str]


def read_csv(path: Path, columns: dict[str, str], has_header: bool = True) -> str:
    return (
        f"read_csv({sql_text(path)}, auto_detect = false, header = {has_header}, "
        f"columns = {columns})"
    )


def duckdb_source(table: Table) -> str:
    path = sql_text(table.path)
    if table.path.suffix == ".parquet":
        return f"read_parquet({path})"
    if table.path.suffix == ".jsonl":
        return f"read_json({path}, format = 'newline_delimited', columns = {table.columns})"
    if table.path.suffix == ".log":
        return f"read_csv({path}, auto_detect = false, delim = ' ', columns = {table.columns})"
    return read_csv(table.path, table.columns, table.has_header)


def declare(table: Table) -> str:
    options = f"'path' = {sql_text(table.path)}, 'time' = '{table.time}'"
    if table.path.suffix == ".log":
        return f"CREATE TABLE {table.name} WITH ({options}, 'format' = 'access_log');\n"
    if table.path.suffix not in (".jsonl", ".parquet"):
        options += f", 'header' = '{str(table.has_header).lower()}'"
    columns = ", ".join(f"{name} {kind}" for name, kind in table.columns.items())
    return f"CREATE TABLE {table.name} ({columns})\nWITH ({options});\n"


def query_command(cep: Path, label: str, tables: list[Table], sql: str, script: Path) -> Command:
    """Writes the script; the answer goes beside it."""
    script.write_text("".join(map(declare, tables)) + sql)
    arguments = [cep, "query", "-f", script, "--format", "csv"]
    return Command(label, arguments, script.with_suffix(".csv"), answers_on_stdout=True)


def soccer_command(cep: Path, label: str, topology: str, sensors: Table, answer: Path) -> Command:
    arguments = [cep, "run", ROOT / "config" / "soccer" / topology]
    arguments += ["--set", f"sources.reader.path={sensors.path}"]
    arguments += ["--set", f"sinks.results.path={answer}"]
    return Command(label, arguments, answer)


class CheckpointedCommand(Command):
    """Starts over each time, where it would otherwise find that it has finished."""

    @property
    def folder(self) -> Path:
        return self.answer.with_name("checkpoints")

    def measure(self) -> Measurement:
        shutil.rmtree(self.folder, ignore_errors=True)
        return super().measure()


def digest_of_lines(path: Path) -> int:
    """The same for any order of the lines."""
    with open(path, "rb") as file:
        return sum(int.from_bytes(hashlib.blake2b(line, digest_size=16).digest()) for line in file)


def of_the_same_bytes(tables: list[Table], ours: Command, baseline: Command) -> Contest:
    def check(_: Measurement) -> str:
        if not filecmp.cmp(ours.answer, baseline.answer, shallow=False):
            raise Failure(f"{ours.answer} and {baseline.answer} differ")
        return "the same bytes"

    return Contest(tables, ours, baseline, check)


@dataclass(frozen=True)
class Arena:
    """Sets up contests between the programs at hand."""

    cep: Path
    duckdb: str
    inputs: Inputs
    answers: Path
    # If it is set, a query's peer is Flink, and DuckDB only compares the answers.
    flink: Flink | None = None
    parallelism: int = 1
    # If it is set, the peer is this other build, which must write the same bytes.
    other_cep: Path | None = None

    def contest(self, name: str) -> Contest:
        own = WORKLOADS[name](self.with_answers_in(name))
        if not self.other_cep:
            return own
        other = WORKLOADS[name](replace(self, cep=self.other_cep).with_answers_in(f"{name}-other"))
        return of_the_same_bytes(own.tables, own.ours, replace(other.ours, label="the other build"))

    def with_answers_in(self, subfolder: str) -> "Arena":
        (self.answers / subfolder).mkdir(parents=True, exist_ok=True)
        return replace(self, answers=self.answers / subfolder)

    def query(self, name: str, tables: list[Table], columns: dict[str, str]) -> Contest:
        if self.flink:
            tables = [self.inputs.without_header(table) for table in tables]
            peer = self.flink.job(name, tables, columns, self.parallelism, self.answers)
        else:
            peer = self._duckdb_query(name, tables)
        sql = (QUERIES / f"{name}.sql").read_text()
        ours = query_command(self.cep, "cep", tables, sql, self.answers / "query.sql")
        return Contest(tables, ours, peer, lambda _: self._compare(ours, peer, columns))

    def sensor_query(self, name: str, columns: dict[str, str]) -> Contest:
        return self.query(name, self.inputs.sensors(SENSOR_MINUTES), columns)

    def parquet_query(self, name: str, columns: dict[str, str]) -> Contest:
        (text,) = self.inputs.sensors(SENSOR_MINUTES)
        table = as_parquet(text, self.duckdb, duckdb_source(text))
        return self.query(name, [table], columns)

    def web_query(self, name: str, form: str, columns: dict[str, str]) -> Contest:
        return self.query(name, self.inputs.requests(WEB_ROWS, form), columns)

    def join(self, name: str = "join", keys: str = "usual", rows: int = MARKET_ROWS) -> Contest:
        return self.query(name, self.inputs.orders_and_trades(rows, keys), JOIN_ANSWER)

    def join_checkpoints(self) -> Contest:
        tables = self.inputs.orders_and_trades(20 * MARKET_ROWS, "usual")
        paths = [f"sources.{table.name}.path={table.path}" for table in tables]

        def arguments(answer: Path, *more: str) -> list:
            flags = [f"--set={each}" for each in (*paths, f"sinks.results.path={answer}", *more)]
            return [self.cep, "run", ROOT / "bench" / "join" / "default.toml", *flags]

        answer, plain_answer = self.answers / "saved.csv", self.answers / "plain.csv"
        saving = [f"checkpoints.dir={answer.with_name('checkpoints')}", "checkpoints.every=1s"]
        saved = CheckpointedCommand("with checkpoints", arguments(answer, *saving), answer)
        plain = Command("no checkpoints", arguments(plain_answer), plain_answer)

        def check(_: Measurement) -> str:
            if not filecmp.cmp(answer, plain_answer, shallow=False):
                raise Failure(f"{answer} and {plain_answer} differ")
            count = max(int(each.name.split("-")[1]) for each in saved.folder.glob("checkpoint-*"))
            return f"the same bytes, with {count} checkpoints"

        return Contest(tables, saved, plain, check)

    def soccer(self, minutes: float) -> Contest:
        tables = self.inputs.sensors(minutes)
        ours = self._pipeline("cep", "pipeline.toml", tables)
        peer = self._duckdb_query("tumble", tables)

        # The two answer different questions, so all that they can agree on is the rows read.
        def check(run: Measurement) -> str:
            rows = self._ask(f"SELECT sum(samples) FROM {read_csv(peer.answer, WINDOW_ANSWER)}")
            if not re.search(rf"\b{rows} rows read, 0 late, 0 rejected", run.messages):
                raise Failure(f"DuckDB read {rows} rows, but cep said:\n{run.messages}")
            size = ours.answer.stat().st_size
            if size == 0:
                raise Failure("cep wrote no results")
            return f"both read every row; cep wrote {size / 1e6:.1f} MB"

        return Contest(tables, ours, peer, check)

    def soccer_cores(self) -> Contest:
        tables = self.inputs.sensors(SENSOR_MINUTES)
        two = self._pipeline("two cores", "pipeline.toml", tables)
        one = self._pipeline("one core", "pipeline.toml", tables, cores=1)
        return of_the_same_bytes(tables, two, one)

    def soccer_hosts(self) -> Contest:
        tables = self.inputs.sensors(SENSOR_MINUTES)
        two = self._pipeline("two processes", "two-hosts.toml", tables)
        two = replace(two, arguments=[*two.arguments, "--local-nodes"])
        return of_the_same_bytes(tables, two, self._pipeline("one process", "pipeline.toml", tables))

    def tumble_hosts(self, lone_instances: int) -> Contest:
        """The baseline is one process on one core, whose source has so many instances."""
        tables = self.inputs.sensors(SENSOR_MINUTES)
        files = self.inputs.dealt(tables[0], 2)
        for path in files:
            replace(tables[0], path=path).count_rows()

        def arguments(topology: str, answer: Path, *more: str) -> list:
            settings = [f"sources.sensors.path={json.dumps(list(map(str, files)))}"]
            settings += [f"sinks.results.path={answer}", *more]
            flags = [f"--set={each}" for each in settings]
            return [self.cep, "run", ROOT / "bench" / "hosts" / topology, *flags]

        answer, lone_answer = self.answers / "two.csv", self.answers / "one.csv"
        two = CommandWithNode("two hosts", arguments("two-hosts.toml", answer), answer, cores=1)
        instances = f"sources.sensors.instances={lone_instances}"
        lone_arguments = arguments("one-host.toml", lone_answer, instances)
        one = Command("one host", lone_arguments, lone_answer, cores=1)
        peer = self._duckdb_query("tumble", tables)
        peer.measure()
        same_bytes = of_the_same_bytes(tables, two, one).check

        def check(run: Measurement) -> str:
            return f"{same_bytes(run)}, and {self._compare(two, peer, WINDOW_ANSWER)} as DuckDB"

        return Contest(tables, two, one, check)

    def soccer_sql(self) -> Contest:
        tables = self.inputs.sensors(SENSOR_MINUTES)
        sql = self._pipeline("SQL form", "sql.toml", tables)
        native = self._pipeline("C++ form", "pipeline.toml", tables)

        def check(_: Measurement) -> str:
            if digest_of_lines(sql.answer) != digest_of_lines(native.answer):
                raise Failure(f"{sql.answer} and {native.answer} hold different records")
            return "the same records"

        return Contest(tables, sql, native, check)

    def _pipeline(self, label: str, topology: str, tables: list[Table], cores: int = 2) -> Command:
        answer = self.answers / f"{Path(topology).stem}-{cores}.jsonl"
        return replace(soccer_command(self.cep, label, topology, tables[0], answer), cores=cores)

    def _duckdb(self, script: str) -> list:
        return [self.duckdb, "-init", "/dev/null", "-bail", "-csv", "-noheader", "-c", script]

    def _ask(self, question: str) -> str:
        return output_of(self._duckdb(question))

    def _duckdb_query(self, name: str, tables: list[Table]) -> Command:
        answer = self.answers / "duckdb.csv"
        script = ["SET threads = 2", "SET preserve_insertion_order = false"]
        for table in tables:
            script.append(f"CREATE VIEW {table.name} AS FROM {duckdb_source(table)}")
        helped = QUERIES / "duckdb" / f"{name}.sql"
        query = (helped if helped.exists() else QUERIES / helped.name).read_text()
        script.append(f"COPY ({query}) TO {sql_text(answer)} (HEADER)")
        return Command("DuckDB", self._duckdb(";\n".join(script)), answer)

    def _compare(self, ours: Command, peer: Contender, columns: dict[str, str]) -> str:
        """Row by row after sorting; an average may differ in its last digits."""
        agree = " AND ".join(
            f"abs(a.{name} - b.{name}) <= 1e-12 * abs(b.{name})"
            if kind == "DOUBLE"
            else f"a.{name} = b.{name}"
            for name, kind in columns.items()
        )
        counts = self._ask(
            f"SELECT count(*), count(*) FILTER (({agree}) IS NOT TRUE) "
            f"FROM (FROM {read_csv(ours.answer, columns)} ORDER BY ALL) a "
            f"POSITIONAL JOIN (FROM {read_csv(peer.answer, columns)} ORDER BY ALL) b"
        )
        rows, different = map(int, counts.split(","))
        require_same_rows(f"{ours.answer} and {peer.answer}", rows, different)
        return f"the same {rows:,} rows"


STANDARD: dict[str, Callable[[Arena], Contest]] = {
    "soccer": lambda arena: arena.soccer(SENSOR_MINUTES),
    "filter": lambda arena: arena.sensor_query("filter", FILTER_ANSWER),
    "tumble": lambda arena: arena.sensor_query("tumble", WINDOW_ANSWER),
    "hop": lambda arena: arena.sensor_query("hop", WINDOW_ANSWER),
    "join": Arena.join,
    "two-key-join": lambda arena: arena.join("two-key-join"),
    "pattern": lambda arena: arena.query(
        "pattern", arena.inputs.ticks(MARKET_ROWS), PATTERN_ANSWER
    ),
    "json": lambda arena: arena.web_query("json", "jsonl", JSON_ANSWER),
    "regex": lambda arena: arena.web_query("regex", "csv", REGEX_ANSWER),
    "access-log": lambda arena: arena.web_query("access-log", "log", LOG_ANSWER),
}

# The share of each input that Flink gets through in a few seconds.
FLINK_SHARES = {
    "filter": 0.25,
    "tumble": 0.25,
    "hop": 0.25,
    "join": 0.06,
    "two-key-join": 0.06,
    "pattern": 0.05,
}

WORKLOADS = STANDARD | {
    "soccer-match": lambda arena: arena.soccer(60),
    "soccer-cores": Arena.soccer_cores,
    "soccer-hosts": Arena.soccer_hosts,
    "tumble-hosts": lambda arena: arena.tumble_hosts(lone_instances=1),
    "tumble-hosts-alike": lambda arena: arena.tumble_hosts(lone_instances=2),
    "soccer-sql": Arena.soccer_sql,
    "tumble-parquet": lambda arena: arena.parquet_query("tumble", WINDOW_ANSWER),
    "whole-rows": lambda arena: arena.web_query("whole-rows", "csv", WEB_COLUMNS["csv"]),
    "join-hot-key": lambda arena: arena.join(keys="hot"),
    "join-unique-keys": lambda arena: arena.join(keys="unique"),
    "join-long": lambda arena: arena.join(rows=10 * MARKET_ROWS),
    "join-checkpoints": Arena.join_checkpoints,
}
