#!/usr/bin/env python3
"""Runs cep and a peer, DuckDB or Flink, in turn on the same text, checks that their answers
agree, and prints the median ratio of their speeds. bench/README.md describes the workloads."""

import argparse
import os
import sys
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from flink import Flink, find_flink
from inputs import Inputs
from nexmark import NAMES as NEXMARK_NAMES, Nexmark
from options import make_parser, parse, scale
from programs import DUCKDB_VERSION, Failure, Measurement, find_built, find_duckdb, output_of
from workloads import FLINK_SHARES, STANDARD, WORKLOADS, Arena, Contest


@dataclass(frozen=True)
class Outcome:
    contest: Contest
    rows: int
    ours: list[Measurement]
    baseline: list[Measurement]
    agreement: str

    def ratios(self) -> list[float]:
        return [theirs.wall_s / mine.wall_s for mine, theirs in zip(self.ours, self.baseline)]


def parse_arguments() -> argparse.Namespace:
    variants = ", ".join(name for name in WORKLOADS if name not in STANDARD)
    parser = make_parser(
        __doc__,
        "bench/compare.py tumble join --peer duckdb --scale 0.2",
        f"default: {', '.join(STANDARD)}; also: {variants}, nexmark, or its q0 to q22",
    )
    add = parser.add_argument
    add("--peer", choices=["duckdb", "flink"], help="only this one (default: both)")
    add("--duckdb", default=os.environ.get("DUCKDB"), help="its program (default: $DUCKDB)")
    add("--flink", default=os.environ.get("FLINK_HOME"), help="its folder (default: $FLINK_HOME)")
    add("--flink-scale", type=scale, help="--scale for Flink's shorter inputs (default: the same)")
    add("--against", type=Path, help="the folder of another build of cep, to use as the peer")
    options = parse(parser, [*WORKLOADS, "nexmark", *NEXMARK_NAMES])
    named = options.workloads
    options.nexmark = [name for name in NEXMARK_NAMES if name in named or "nexmark" in named]
    options.workloads = [name for name in named if name in WORKLOADS]
    if options.peer == "flink":
        for name in options.workloads:
            if name not in FLINK_SHARES:
                parser.error(f"Flink runs only {', '.join(FLINK_SHARES)}, and not '{name}'")
    options.workloads = options.workloads if named else list(STANDARD)
    return options


def set_up(options: argparse.Namespace) -> Arena:
    cep = find_built(options.bin, "cep")
    duckdb = find_duckdb(options.duckdb)
    if output_of([duckdb, "--version"]).split()[0].removeprefix("v") != DUCKDB_VERSION:
        print(f"warning: the targets are set against DuckDB {DUCKDB_VERSION}", file=sys.stderr)
    inputs = Inputs(options.data, options.bin, options.scale)
    other = find_built(options.against, "cep") if options.against else None
    return Arena(cep, duckdb, inputs, options.data / "answers", other_cep=other)


def flink_to_run(options: argparse.Namespace) -> Path | None:
    """Flink's absence is an error only if it was asked for."""
    is_needed = options.nexmark or not FLINK_SHARES.keys().isdisjoint(options.workloads)
    if options.against or options.peer == "duckdb" or not is_needed:
        return None
    try:
        return find_flink(options.flink)
    except Failure as missing:
        if options.peer or options.flink:
            raise
        print(f"warning: Flink is left out: {missing}", file=sys.stderr)
        return None


def hold(contest: Contest, pairs: int) -> Outcome:
    rows = sum(table.count_rows() for table in contest.tables)
    ours, baseline = [], []
    for _ in range(pairs):
        ours.append(contest.ours.measure())
        baseline.append(contest.baseline.measure())
        agreement = contest.check(ours[-1])
    # Answers are large, and are worth keeping only when they differ.
    contest.ours.answer.unlink()
    contest.baseline.answer.unlink()
    return Outcome(contest, rows, ours, baseline, agreement)


def describe(label: str, runs: list[Measurement], rows: int) -> str:
    wall_s = median(run.wall_s for run in runs)
    return (
        f"  {label:<22}{rows / wall_s / 1e6:7.2f} M rows/s{wall_s:8.2f} s"
        f"{median(run.cpu_s for run in runs):8.2f} s CPU"
        f"{max(run.peak_mb for run in runs):7.0f} MB peak"
    )


def report(name: str, outcomes: list[Outcome]) -> None:
    """The ratio is to the fastest of the peer's settings."""
    best = min(outcomes, key=lambda each: median(run.wall_s for run in each.baseline))
    ratios = best.ratios()
    print(
        f"\n{name}: {median(ratios):.2f} times the speed of {best.contest.baseline.label}"
        f" (from {min(ratios):.2f} to {max(ratios):.2f})",
        describe(best.contest.ours.label, best.ours, best.rows),
        *(describe(each.contest.baseline.label, each.baseline, each.rows) for each in outcomes),
        f"  {best.rows:,} rows in; {best.agreement}",
        sep="\n",
        flush=True,
    )


def compare(name: str, arenas: list[Arena], pairs: int) -> bool:
    try:
        report(name, [hold(each.contest(name), pairs) for each in arenas])
    except (Failure, OSError) as error:
        print(f"\n{name}: failed: {error}", file=sys.stderr)
        return False
    return True


def compare_with_flink(home: Path, arena: Arena, options: argparse.Namespace) -> list[bool]:
    passed = []
    with Flink(home) as flink:
        for name in filter(FLINK_SHARES.__contains__, options.workloads):
            share = FLINK_SHARES[name] * (options.flink_scale or options.scale)
            shorter = replace(arena, flink=flink, inputs=replace(arena.inputs, scale=share))
            arenas = [replace(shorter, parallelism=count) for count in (1, 2)]
            passed.append(compare(name, arenas, options.pairs))
    return passed


def main() -> int:
    options = parse_arguments()
    try:
        arena = set_up(options)
        flink = flink_to_run(options)
        print(f"2 cores, scale {options.scale:g}, medians of {options.pairs} pairs", flush=True)
        passed = []
        if options.peer != "flink":
            passed += [compare(name, [arena], options.pairs) for name in options.workloads]
        if flink and options.workloads:
            passed += compare_with_flink(flink, arena, options)
        if options.nexmark:
            nexmark = Nexmark(arena.cep, arena.duckdb, arena.inputs, arena.answers / "nexmark")
            with Flink(flink) if flink else nullcontext() as peer:
                passed.append(nexmark.run(options.nexmark, peer, options.pairs))
    except (Failure, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0 if all(passed) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
