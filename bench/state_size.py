#!/usr/bin/env python3
"""Compares the size of state that `cep status` reports with the memory that the process holds.

Each query gets made-up rows, each with a key of its own, through a pipe that stays open. The memory
of a run that keeps nothing is subtracted. It ends with status 1 if a size is over 20% off.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DAY = "INTERVAL '1' DAY"
TOTALS = "SELECT k, count(*), sum(v) FROM"
BY_KEY = "OVER (PARTITION BY k ORDER BY ts"
PAIRS = "SELECT a.k, b.s FROM t a"
QUERIES = {
    "group": f"{TOTALS} t GROUP BY k",
    "group-text": "SELECT s, min(s), avg(v) FROM t GROUP BY s",
    "distinct": "SELECT DISTINCT k FROM t",
    "distinct-values": "SELECT v, count(DISTINCT k), count(DISTINCT s) FROM t GROUP BY v",
    "tumble": f"{TOTALS} TUMBLE(t, ts, {DAY}) GROUP BY k, window_end",
    "hop": f"{TOTALS} HOP(t, ts, INTERVAL '5' MINUTE, {DAY}) GROUP BY k, window_end",
    "session": f"{TOTALS} SESSION(t PARTITION BY k, ts, {DAY}) GROUP BY k, window_end",
    "over": f"SELECT sum(v) {BY_KEY}) FROM t",
    "over-rows": f"SELECT sum(v) {BY_KEY} ROWS 10 PRECEDING) FROM t",
    "over-range": f"SELECT sum(k) OVER (PARTITION BY v ORDER BY ts RANGE {DAY} PRECEDING) FROM t",
    "lag": f"SELECT lag(v) {BY_KEY}) FROM t",
    "join": f"{PAIRS} JOIN t b ON a.k = b.k AND b.ts BETWEEN a.ts - {DAY} AND a.ts + {DAY}",
    "asof": f"{PAIRS} ASOF JOIN t b ON a.k = b.k AND a.ts >= b.ts",
    "pattern": "SELECT * FROM t MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts MEASURES A.v AS v "
    f"PATTERN (A B) WITHIN {DAY} DEFINE B AS B.v < 0)",
    "changing-group": f"{TOTALS} t GROUP BY k EMIT CHANGES",
    "changing-join": f"{PAIRS} JOIN t b ON a.k = b.k EMIT CHANGES",
    "changing-top": "SELECT k, v FROM t "
    "QUALIFY row_number() OVER (PARTITION BY k ORDER BY v DESC) <= 3 EMIT CHANGES",
}
TOPOLOGY = """
engine.threads = 1
queries.q.sql = "{sql}"
sinks.out = {{ type = "file", input = "q", path = "/dev/null", format = "csv" }}

[sources.t]
type = "file"
path = "-"
format = "csv"
header = false
columns = ["k BIGINT", "v BIGINT", "ts BIGINT", "s VARCHAR"]
time = "ts:ms"
"""


def reported_bytes(cep: Path, pid: int) -> int:
    """Waits until no actor has anything left to do."""
    while True:
        status = subprocess.check_output([cep, "status", str(pid), "--format", "json"])
        actors = json.loads(status)["actors"]
        if all(each["rows_per_second"] == 0 and each["doing"] != "working" for each in actors):
            return sum(int(each["state_bytes"]) for each in actors)


def resident_bytes(pid: int) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("RssAnon:"))


def measure(cep: Path, sql: str, rows: bytes) -> tuple[int, int]:
    with tempfile.TemporaryDirectory() as folder:
        topology = Path(folder) / "size.toml"
        topology.write_text(TOPOLOGY.format(sql=sql))
        with subprocess.Popen([cep, "run", topology], stdin=subprocess.PIPE) as run:
            try:
                assert run.stdin is not None
                run.stdin.write(rows)
                run.stdin.flush()
                return reported_bytes(cep, run.pid), resident_bytes(run.pid)
            finally:
                run.kill()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", nargs="*", help=", ".join(QUERIES))
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--cep", type=Path, default=ROOT / "build/release/bin/cep")
    given = parser.parse_args()
    if unknown := set(given.queries) - set(QUERIES):
        parser.error(f"there is no query {min(unknown)}")
    lines = (f"{7 * n + 100_000},{n % 1000},{n},customer-{n:015}\n" for n in range(given.rows))
    rows = "".join(lines).encode()
    _, baseline = measure(given.cep, "SELECT k FROM t WHERE v < 0", rows)
    print(f"{'bytes for each row':<20}{'reported':>10}{'resident':>10}{'ratio':>8}")
    worst = 0.0
    for name in given.queries or QUERIES:
        reported, resident = measure(given.cep, QUERIES[name], rows)
        held = resident - baseline
        worst = max(worst, abs(reported / held - 1))
        figures = f"{reported / given.rows:>10.0f}{held / given.rows:>10.0f}{reported / held:>8.2f}"
        print(f"{name:<20}{figures}", flush=True)
    return 1 if worst > 0.2 else 0


if __name__ == "__main__":
    sys.exit(main())
