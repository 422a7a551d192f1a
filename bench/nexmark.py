"""The Nexmark benchmark. cep and Flink run one script for each query, which writes to a blackhole
or to files. cep's answer is then written out, and what its changes add up to is compared with
DuckDB's."""

import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from string import Template

from flink import Flink
from inputs import Inputs
from programs import QUERIES, Command, Failure, Measurement, output_of, require_same_rows, sql_text

EVENTS = 2_000_000
LABELS = 10_000
NAMES = [f"q{number}" for number in range(23)]
# Flink's OVER does not take rows that change.
BEYOND_FLINK = "q6"
INTO_FILES = "q10"
# Those whose results change, or whose joins have no time bound.
CHANGING = {"q3", "q4", "q6", "q9", "q15", "q16", "q17", "q18", "q19", "q20"}

PRICE_FILTERS = ["price < 10000", "price >= 10000 AND price < 1000000", "price >= 1000000"]
COUNTS = ", ".join(
    f"COUNT({counted}){condition} AS n{row}{place}"
    for row, counted in enumerate(["*", "DISTINCT bidder", "DISTINCT auction"])
    for place, condition in enumerate(["", *(f" FILTER (WHERE {each})" for each in PRICE_FILTERS)])
)
FLINK_TYPES = {"VARCHAR": "STRING", "TIMESTAMP": "TIMESTAMP(3)", "HUGEINT": "BIGINT"}


def sections_of(name: str) -> dict[str, str]:
    """Each begins with a comment that names it."""
    _, *parts = re.split(r"^-- (\w+):.*\n", (QUERIES / "nexmark" / name).read_text(), flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


@dataclass(frozen=True)
class Nexmark:
    cep: Path
    duckdb: str
    inputs: Inputs
    folder: Path

    @property
    def event_count(self) -> int:
        return max(1, round(EVENTS * self.inputs.scale))

    def run(self, names: list[str], flink: Flink | None, pairs: int) -> bool:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        self._ask(self._filled(sections_of("duckdb.sql")["tables"]))
        print(f"\nnexmark: {self.event_count:,} events", flush=True)
        passed = True
        for name in names:
            try:
                print(f"{name:>4}  {self._contest(name, flink, pairs)}", flush=True)
            except (Failure, OSError) as error:
                print(f"{name:>4}  failed: {error}", file=sys.stderr)
                passed = False
        if passed:
            shutil.rmtree(self.folder)
        return passed

    def _filled(self, text: str) -> str:
        events, labels = self.inputs.auctions(self.event_count, LABELS)
        return Template(text).safe_substitute(
            events=sql_text(events), labels=sql_text(labels), counts=COUNTS
        )

    def _query(self, name: str, peer: str | None = None) -> str:
        respelled = sections_of(f"{peer}.sql") if peer else {}
        return self._filled((sections_of("queries.sql") | respelled)[name]).strip()

    def _tables(self) -> str:
        return self._filled((QUERIES / "nexmark" / "tables.sql").read_text())

    def _ask(self, script: str) -> str:
        options = ["-init", "/dev/null", "-bail", "-list", "-noheader"]
        return output_of([self.duckdb, *options, self.folder / "nexmark.duckdb", "-c", script])

    def _check(self, name: str) -> str:
        """Leaves DuckDB's answer in the table `expected`."""
        with_tie_breaks = self._query(name, "duckdb").replace("/*", "").replace("*/", "")
        answer = self.folder / "answer.csv"
        arguments = [self.cep, "query", self._tables() + self._query(name), "--format", "csv"]
        emit = ["--emit", "changes"] if name in CHANGING else []
        Command("cep", [*arguments, *emit], answer, answers_on_stdout=True).measure()
        op = "'+I' AS op, " if emit else ""
        signed = "FROM given SELECT * EXCLUDE (op) WHERE op LIKE"
        gained, lost = (f"{signed} '+_'", f"{signed} '-_'") if emit else ("FROM given", None)
        accounted = f"FROM expected UNION ALL {lost}" if lost else "FROM expected"
        counts = self._ask(
            f"CREATE OR REPLACE TABLE expected AS {with_tie_breaks};"
            f"CREATE TEMP TABLE given AS SELECT {op}* FROM expected LIMIT 0;"
            f"COPY given FROM {sql_text(answer)} (HEADER, ALLOW_QUOTED_NULLS false);"
            f"SELECT (SELECT count(*) FROM expected),"
            f" (SELECT count(*) FROM (({gained}) EXCEPT ALL ({accounted})))"
            f" + (SELECT count(*) FROM (({accounted}) EXCEPT ALL ({gained})))"
        )
        rows, different = map(int, counts.split("|"))
        require_same_rows(f"{answer} and DuckDB's answer", rows, different)
        answer.unlink()
        return f"DuckDB's {rows:,} rows"

    def _script(self, name: str, peer: str | None = None) -> Path:
        described = self._ask("SELECT column_name, column_type FROM (DESCRIBE expected)")
        pairs = (line.split("|") for line in described.splitlines())
        columns = ", ".join(f"`{column}` {FLINK_TYPES.get(kind, kind)}" for column, kind in pairs)
        options = "WITH ('connector' = 'blackhole')"
        if name == INTO_FILES:
            options = (
                "PARTITIONED BY (dt, hm) WITH ('connector' = 'filesystem', 'format' = 'csv',"
                f" 'path' = {sql_text(self.folder / 'parts')})"
            )
        script = self.folder / f"{peer or 'cep'}.sql"
        script.write_text(
            f"{self._tables()}CREATE TABLE answer ({columns}) {options};\n"
            f"INSERT INTO answer\n{self._query(name, peer)}"
        )
        return script

    def _contest(self, name: str, flink: Flink | None, pairs: int) -> str:
        agreement = self._check(name)
        own_script = self._script(name)
        peer = None if name == BEYOND_FLINK else flink
        script = self._script(name, "flink")

        def run_ours(instances: int) -> Measurement:
            shutil.rmtree(self.folder / "parts", ignore_errors=True)
            setting = f"--set=queries.query.instances={instances}"
            arguments = [self.cep, "query", "-f", own_script, setting]
            return Command("cep", arguments, self.folder / "none").measure()

        def run_theirs(parallelism: int) -> Measurement | None:
            shutil.rmtree(self.folder / "parts", ignore_errors=True)
            return peer.run(parallelism, script) if peer else None

        def better_count(run: Callable[[int], Measurement | None]) -> int:
            """Trying both also warms Flink's code up."""
            return min((1, 2), key=lambda count: done.wall_s if (done := run(count)) else 0.0)

        instances, better = better_count(run_ours), better_count(run_theirs)
        runs = [(run_ours(instances), run_theirs(better)) for _ in range(pairs)]
        ours = [mine for mine, _ in runs]
        line = (
            f"{self.event_count / median(run.wall_s for run in ours) / 1e6:5.2f} M events/s"
            f"{max(run.peak_mb for run in ours):6.0f} MB peak, instances {instances}"
        )
        if ratios := [theirs.wall_s / mine.wall_s for mine, theirs in runs if theirs]:
            line += (
                f"{median(ratios):6.1f} times Flink at parallelism {better}"
                f" (from {min(ratios):.1f} to {max(ratios):.1f})"
            )
        return f"{line}; {agreement}"
