#!/usr/bin/env python3
"""Runs a tumbling window over one Arrow table with cep.query and with Polars' group_by_dynamic in
turn, checks that their answers agree, and prints the median ratio of their speeds. It needs the
Python of `./dev python`."""

import argparse
import os
import sys
import time
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from options import scale
from programs import QUERIES, keep_to_cores

# Before Polars counts the cores.
keep_to_cores(2)

import numpy as np  # noqa: E402
import polars as pl  # noqa: E402
import pyarrow as pa  # noqa: E402
from polars.testing import assert_frame_equal  # noqa: E402

import cep  # noqa: E402

ROWS = 10_000_000


class Timing(NamedTuple):
    wall_s: float
    cpu_s: float
    answer: pl.DataFrame


def sensors(rows: int, keys: int, has_text_keys: bool) -> pa.Table:
    """Simulated readings, 12,500 a second as in a match. With no zone, Polars is at its best."""
    random = np.random.default_rng(1)
    sid = pa.array(random.integers(keys, size=rows))
    return pa.table(
        {
            "ts": pa.array(np.arange(rows) * 80, pa.timestamp("us")),
            "sid": sid.cast(pa.string()) if has_text_keys else sid,
            "v": random.integers(10_000_000, size=rows),
        }
    )


def with_cep(table: pa.Table) -> pl.DataFrame:
    return cep.query((QUERIES / "tumble.sql").read_text(), sensors=table).to_polars()


def with_polars(frame: pl.DataFrame) -> pl.DataFrame:
    speed = pl.col("v")
    return frame.group_by_dynamic("ts", every="1s", group_by="sid").agg(
        mean=speed.mean(), top=speed.max(), samples=speed.count()
    )


def timed(run: Callable[[], pl.DataFrame]) -> Timing:
    wall, cpu = time.perf_counter(), time.process_time()
    answer = run()
    return Timing(time.perf_counter() - wall, time.process_time() - cpu, answer)


def compare(name: str, table: pa.Table, pairs: int) -> None:
    # Polars is given its own frame, so that its time holds no conversion.
    frame = pl.DataFrame(table)
    ours, theirs = [], []
    for _ in range(pairs):
        ours.append(timed(lambda: with_cep(table)))
        theirs.append(timed(lambda: with_polars(frame)))
        expected = theirs[-1].answer.with_columns(
            window_start=pl.col("ts").dt.replace_time_zone("UTC")
        )
        mine = ours[-1].answer
        assert_frame_equal(
            mine.sort("window_start", "sid"),
            expected.select(mine.columns).cast(mine.schema).sort("window_start", "sid"),
            rel_tol=1e-12,
        )
    ratios = [peer.wall_s / own.wall_s for own, peer in zip(ours, theirs, strict=True)]
    print(
        f"\n{name}: {median(ratios):.2f} times the speed of Polars {pl.__version__}"
        f" (from {min(ratios):.2f} to {max(ratios):.2f})"
    )
    for label, runs in (("cep", ours), ("Polars", theirs)):
        wall_s = median(run.wall_s for run in runs)
        print(
            f"  {label:<8}{len(table) / wall_s / 1e6:7.1f} M rows/s{wall_s:8.3f} s"
            f"{median(run.cpu_s for run in runs):8.3f} s CPU"
        )
    print(f"  {len(table):,} rows in; the same {len(ours[-1].answer):,} rows", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=scale, default=1, help="multiplies the 10 M rows")
    parser.add_argument("--pairs", type=int, default=7, help="runs of each (default: 7)")
    options = parser.parse_args()
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("error: the measurements need two cores")
    rows = max(1, round(ROWS * options.scale))
    compare("42 keys", sensors(rows, 42, has_text_keys=False), options.pairs)
    compare("42 keys of text", sensors(rows, 42, has_text_keys=True), options.pairs)
    compare("1,000 keys", sensors(rows, 1000, has_text_keys=False), options.pairs)


if __name__ == "__main__":
    main()
