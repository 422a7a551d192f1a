#!/usr/bin/env python3
"""Times sets of 1, 1,000 and 10,000 rules over made-up web requests, start-up included, and how
long rows wait when one of 10,000 is edited. Each rule's number of rows is checked."""

import csv
import re
import signal
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from statistics import median

from inputs import Inputs, Table
from options import make_parser, parse
from programs import Command, Failure, find_built

ROWS = 3_000_000
COUNTS = (1, 1_000, 10_000)
REGIONS = ("eu-west-1", "eu-north-1", "us-east-1", "us-west-2", "ap-south-1", "sa-east-1")
PICKED = "SELECT ts, user, ms FROM requests WHERE "


@dataclass(frozen=True)
class Request:
    line: str
    millis: int
    user: int
    path: str
    status: int
    ms: int
    region: str


def requests_in(table: Table) -> Iterator[Request]:
    with open(table.path) as lines:
        for line in islice(lines, 1, None):
            ts, user, _, path, _, status, ms, region, _ = line.split(",")
            millis = round(datetime.fromisoformat(ts[:-1] + "+00:00").timestamp() * 1000)
            yield Request(line, millis, int(user[1:]), path, int(status), int(ms), region)


def equal_rule(number: int) -> str:
    return f"{PICKED}user = 'u{number}' AND ms > 950"


def equal_answers(table: Table) -> Counter[int]:
    return Counter(each.user for each in requests_in(table) if each.ms > 950)


def mixed_rule(number: int) -> str:
    own = f"user = 'u{number}'"
    return (
        equal_rule(number),
        f"{PICKED}user IN ('u{number}', 'u{number + 100_000}') AND status = 500",
        f"{PICKED}ms BETWEEN {number} AND {number + 1} AND status = 404"
        f" AND region = '{REGIONS[number % 6]}'",
        f"{PICKED}path LIKE '/api/v2/items/{number}/%'",
        f"{PICKED}regexp_like(path, 'q=term{number}$')",
        f"SELECT window_end AS ts, max(ms) AS ms FROM TUMBLE(requests, ts, INTERVAL '1' MINUTE)"
        f" WHERE {own} GROUP BY window_start, window_end HAVING count(*) >= 2",
        f"SELECT * FROM (SELECT * FROM requests WHERE {own}) MATCH_RECOGNIZE (ORDER BY ts"
        " MEASURES B.ts AS ts, B.ms AS ms AFTER MATCH SKIP TO NEXT ROW PATTERN (A B)"
        " WITHIN INTERVAL '1' MINUTE DEFINE A AS status >= 400, B AS ms > A.ms)",
    )[number % 7]


def mixed_answers(table: Table) -> Counter[int]:
    found: Counter[int] = Counter()
    windows: defaultdict[int, Counter[int]] = defaultdict(Counter)
    latest: dict[int, Request] = {}

    def note(kind: int, number: int, holds: bool = True) -> None:
        if holds and number % 7 == kind:
            found[number] += 1

    for row in requests_in(table):
        note(0, row.user, row.ms > 950)
        note(1, row.user % 100_000, row.status == 500)
        for low in (row.ms - 1, row.ms):
            note(2, low, row.status == 404 and row.region == REGIONS[low % 6])
        if item := re.match(r"/api/v2/items/(\d+)/", row.path):
            note(3, int(item[1]))
        if term := re.search(r"q=term(\d+)$", row.path):
            note(4, int(term[1]))
        if row.user >= COUNTS[-1]:
            continue
        windows[row.user][row.millis // 60_000] += 1
        if (first := latest.get(row.user)) and row.millis - first.millis < 60_000:
            note(6, row.user, first.status >= 400 and row.ms > first.ms)
        latest[row.user] = row
    for user, sizes in windows.items():
        for size in sizes.values():
            note(5, user, size >= 2)
    return found


def write_set(folder: Path, table: Table, rules: list[str], source: str, sink: str) -> Path:
    (folder / "rules").mkdir(parents=True, exist_ok=True)
    for number, sql in enumerate(rules):
        (folder / "rules" / f"{number}.sql").write_text(sql)
    columns = [f"{name} {kind}" for name, kind in table.columns.items()]
    topology = folder / "rules.toml"
    topology.write_text(
        f"[sources.requests]\ntype = 'file'\npath = '{source}'\nformat = 'csv'\n"
        f"header = {str(source != '-').lower()}\ntime = 'ts'\ncolumns = {columns}\n"
        "[queries.alerts]\nfiles = 'rules/*.sql'\n"
        f"[sinks.out]\ntype = 'file'\npath = '{sink}'\nformat = 'csv'\ninput = 'alerts'\n"
    )
    return topology


@dataclass(frozen=True)
class Bench:
    cep: Path
    table: Table
    answers: Path
    rounds: int

    def speed(
        self, name: str, rule: Callable[[int], str], answer: Callable[[Table], Counter[int]]
    ) -> None:
        expected = answer(self.table)
        commands = []
        for count in COUNTS:
            folder = self.answers / f"rules-{name}-{count}"
            rules = [rule(number) for number in range(count)]
            topology = write_set(folder, self.table, rules, str(self.table.path), "out.csv")
            commands.append(Command(f"{count:,}", [self.cep, "run", topology], folder / "out.csv"))
        rounds = [[command.measure() for command in commands] for _ in range(self.rounds)]
        print(f"\n{name}")
        for place, (count, command) in enumerate(zip(COUNTS, commands, strict=True)):
            with open(command.answer) as lines:
                found = Counter(int(row["rule"]) for row in csv.DictReader(lines))
            if found != Counter({key: rows for key, rows in expected.items() if 0 <= key < count}):
                raise Failure(f"{command.answer} does not hold each rule's number of rows")
            wall = median(runs[0].wall_s / runs[place].wall_s for runs in rounds)
            print(
                f"  {command.label:>6} rules{wall:6.2f} of one rule's speed"
                f"{median(runs[place].cpu_s for runs in rounds):6.2f} s of CPU"
                f"{max(runs[place].peak_mb for runs in rounds):5.0f} MB peak"
                f"{found.total():8,} rows out",
                flush=True,
            )

    def change(self) -> None:
        """Sends one row at a time, each when the last has come back, while a rule is edited."""
        folder = self.answers / "rules-change"
        rules = [mixed_rule(number) for number in range(COUNTS[-1])]
        rules[0] = f"{PICKED}method = 'PING'"
        topology = write_set(folder, self.table, rules, "-", "-")
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [self.cep, "run", topology], stdin=pipe, stdout=pipe, stderr=pipe, text=True, bufsize=1
        ) as run:
            rows, results, messages = run.stdin, run.stdout, run.stderr
            assert rows and results and messages
            filling = [each.line for each in islice(requests_in(self.table), ROWS // 10)]
            ping = filling[-1].split(",")[0] + ",nobody,PING,/,none,200,0,none,none\n"

            def wait_for_ping() -> None:
                if not any(line.startswith("0,") for line in results):
                    raise Failure(f"the run ended:\n{messages.read()}")

            filler = threading.Thread(target=rows.write, args=("".join(filling) + ping,))
            filler.start()
            wait_for_ping()
            filler.join()
            waits, reloads = [], []
            for edit in range(self.rounds):
                (folder / "rules" / "7.sql").write_text(f"{equal_rule(7)} + {edit + 1}")
                report: list[str] = []
                reader = threading.Thread(
                    target=report.extend,
                    args=(islice(filter(re.compile("edited|error").search, messages), 1),),
                )
                reader.start()
                asked, longest = time.perf_counter(), 0.0
                run.send_signal(signal.SIGHUP)
                while reader.is_alive():
                    sent = time.perf_counter()
                    rows.write(ping)
                    wait_for_ping()
                    longest = max(longest, time.perf_counter() - sent)
                    time.sleep(0.001)
                if "(edited '7')" not in "".join(report):
                    raise Failure(f"the reload did not edit that rule alone: {report}")
                waits.append(longest)
                reloads.append(time.perf_counter() - asked)
            run.communicate()
        print(
            f"\nchange\n  rows waited {1000 * median(waits):.0f} ms, and at most"
            f" {1000 * max(waits):.0f} ms; a reload took {1000 * median(reloads):.0f} ms"
        )


WORKLOADS: dict[str, Callable[[Bench], None]] = {
    "equal": lambda bench: bench.speed("equal", equal_rule, equal_answers),
    "mixed": lambda bench: bench.speed("mixed", mixed_rule, mixed_answers),
    "change": Bench.change,
}


def main() -> int:
    example = "bench/rules.py equal --pairs 5"
    parser = make_parser(__doc__, example, f"default: all of {', '.join(WORKLOADS)}")
    options = parse(parser, WORKLOADS)
    print(f"2 cores, scale {options.scale:g}, medians of {options.pairs} rounds", flush=True)
    try:
        table = Inputs(options.data, options.bin, options.scale).requests(ROWS, "csv")[0]
        cep = find_built(options.bin, "cep")
        for name in options.workloads or WORKLOADS:
            WORKLOADS[name](Bench(cep, table, options.data / "answers", options.pairs))
    except (Failure, OSError) as error:
        print(f"failed: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
