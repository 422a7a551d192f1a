"""Parquet and Arrow files, against pyarrow and DuckDB."""

import itertools
import os
import resource
import shutil
import signal
import socket
import subprocess
from datetime import datetime
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import BIN
from samples import MINUTES, NOON, NOT_IN_PARQUET, SAMPLES, minutes_of, repeated, trades, values_of

import cep

pytestmark = pytest.mark.skipif(not (BIN / "cep-arrow").exists(), reason="needs ./dev arrow")

ENDINGS = ["parquet", "arrow", "arrows"]


def write(table, path, rows=1000, **options):
    if path.endswith("parquet"):
        return pq.write_table(table, path, row_group_size=rows, **options)
    new = pa.ipc.new_stream if path.endswith("arrows") else pa.ipc.new_file
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as out:
        return out.write_table(table, max_chunksize=rows)


def read(path):
    if str(path).endswith("parquet"):
        return pq.read_table(path, partitioning=None)
    return (pa.ipc.open_stream if str(path).endswith("arrows") else pa.ipc.open_file)(
        path
    ).read_all()


def save(table, path, **settings):
    with cep.Engine() as engine:
        engine.add_table("t", table, time="none" if "roll_every" not in settings else None)
        engine.add_sink("out", "file", input="t", path=path, **settings)
        engine.start()
        engine.wait()


def every_type(without=frozenset()):
    columns = {name: repeated(name, 60) for name in SAMPLES if name not in without}
    table = pa.table({name: array[:60] for name, (array, _) in columns.items()})
    return table, {name: values[:60] for name, (_, values) in columns.items()}


def columns_of(table):
    return {name: values_of(table[name]) for name in table.column_names}


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_type_is_read_from_what_pyarrow_writes(ending):
    table, values = every_type(NOT_IN_PARQUET if ending == "parquet" else ())
    write(table, f"in.{ending}", rows=25, compression="zstd")
    assert columns_of(cep.query("SELECT * FROM t", t=f"in.{ending}").to_arrow()) == values


@pytest.mark.parametrize(
    ("ending", "codec"),
    [("parquet", each) for each in (None, "zstd", "gzip", "lz4", "none")]
    + [("arrow", None), ("arrow", "lz4"), ("arrows", "zstd")],
)
def test_every_type_is_written_so_that_pyarrow_reads_it(ending, codec):
    table, values = every_type()
    save(table, f"out.{ending}", compression=codec)
    assert columns_of(read(f"out.{ending}")) == values
    assert [each.name for each in Path().iterdir()] == [f"out.{ending}"]
    if ending == "parquet":
        found = pq.read_metadata("out.parquet").row_group(0).column(0).compression
        assert found == {None: "SNAPPY", "none": "UNCOMPRESSED"}.get(codec, str(codec).upper())


def test_duckdb_agrees_both_ways_through_the_program(program):
    duckdb.sql("""
        COPY (SELECT i, to_timestamp(i) AS ts, 'k' || i % 7 AS k, (i / 4)::DECIMAL(20, 2) AS d,
                     [i, NULL] AS xs, {'a': i::INT, 'b': i % 2 = 0} AS r, MAP {'a': i / 3} AS m
              FROM range(300000) t(i)) TO 'in.parquet'""")
    done = program("query", "SELECT * FROM 'in.parquet' WHERE i % 2 = 0", "--format", "parquet")
    Path("out.parquet").write_bytes(done.stdout)
    same = duckdb.sql("""
        SELECT count(*), bool_and(a IS NOT DISTINCT FROM b)
        FROM (FROM 'in.parquet' WHERE i % 2 = 0) a POSITIONAL JOIN (FROM 'out.parquet') b""")
    assert same.fetchall() == [(150000, True)]


@pytest.mark.parametrize("largest_file", [resource.RLIM_INFINITY, 4096])
def test_frames_come_whole_whether_or_not_shared_memory_has_room(program, largest_file):
    # The first row group is larger than all of that memory, and so are the others together.
    widths = [700_000] * 100 + [2_000] * 40_000
    rows = {"i": range(len(widths)), "t": [str(i % 10) * n for i, n in enumerate(widths)]}
    write(pa.table(rows), "wide.parquet", compression="zstd")
    done = program(
        "query",
        "SELECT sum(i) AS i, sum(length(t)) AS n FROM 'wide.parquet'"
        " WHERE substr(t, 1999, 1) = CAST(i % 10 AS VARCHAR)",
        "--format",
        "csv",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file)),
    )
    assert done.stdout.decode() == f"i,n\n{sum(range(len(widths)))},{sum(widths)}\n"


def test_results_that_are_held_stay_whole_when_they_fill_the_shared_memory():
    numbers = duckdb.sql("SELECT range AS i FROM range(10_000_000)").pl().to_arrow()
    write(numbers, "many.parquet", rows=1_000_000, use_dictionary=False)
    assert pa.table(cep.query("SELECT i FROM 'many.parquet'"))["i"].equals(numbers["i"])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_keeps_a_result_that_its_parent_has_dropped():
    for number in (1, 2):
        write(pa.table({"i": [number] * 200_000}), f"{number}.parquet", rows=50_000)
    held = pa.table(cep.query("SELECT i FROM '1.parquet'"))
    wait_end, go_end = os.pipe()
    child = os.fork()
    if child == 0:
        os.read(wait_end, 1)
        os._exit(0 if held["i"].to_pylist() == [1] * 200_000 else 1)
    del held
    try:
        later = [pa.table(cep.query("SELECT i FROM '2.parquet'")) for _ in range(5)]
    finally:
        os.write(go_end, b"!")
    assert os.waitpid(child, 0)[1] == 0
    assert [each["i"].to_pylist() for each in later] == [[2] * 200_000] * 5


def test_the_files_of_polars_are_read():
    frame = pl.DataFrame(trades(200))
    frame.write_parquet("t.parquet")
    frame.write_ipc("t.ipc", compression="lz4")
    frame.write_ipc_stream("t.arrows")
    for path in ("t.parquet", "t.ipc", "t.arrows"):
        assert list(cep.query(MINUTES, trades=path)) == minutes_of(200)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_file_is_known_by_its_first_bytes_and_may_have_no_rows(ending):
    write(trades(100), f"in.{ending}")
    shutil.copy(f"in.{ending}", "nameless")
    assert list(cep.query(MINUTES, trades="nameless")) == minutes_of(100)
    save(trades(5).slice(0, 0), f"none.{ending}")
    assert read(f"none.{ending}").shape == (0, 3)
    assert list(cep.query(MINUTES, trades=f"none.{ending}")) == []


def test_files_are_merged_by_time_and_may_differ_in_columns():
    table = trades(30_000)
    Path("all").mkdir()
    write(table[0::2], "all/even.parquet")
    odd = table[1::2].cast(table.schema.set(2, pa.field("size", pa.int32())))
    write(odd.select(["size", "code", "ts"]).append_column("more", odd["size"]), "all/odd.arrow")
    Path("all/_SUCCESS").touch()
    assert list(cep.query(MINUTES, trades="all")) == minutes_of(30_000)
    counts = "SELECT count(*) AS n, count(more) AS more FROM t"
    assert list(cep.query(counts, t="all")) == [{"n": 30_000, "more": 15_000}]
    Path("all/text.csv").write_text("size\n1\n")
    with pytest.raises(cep.UserError, match="cannot be mixed"):
        cep.query(counts, t="all")


def test_declared_types_zones_and_misfits():
    naive = [datetime(2024, 7, 1, 14), datetime(9999, 1, 1), datetime(2024, 7, 1, 14)]
    table = pa.table({"ts": naive * 2, "n": ["1", "2", "x"] * 2, "blob": [b"x"] * 6})
    write(table, "t.parquet", rows=4, use_deprecated_int96_timestamps=True)
    with cep.Engine() as engine:
        settings = {"types": "n BIGINT", "time_zone": "Europe/Berlin", "metadata": "line"}
        engine.add_source("t", "file", path="t.parquet", **settings)
        engine.add_query("q", "SELECT ts, n, line FROM t")
        rows, rejected = engine.subscribe("q"), engine.subscribe("t.rejected")
        engine.start()
        with pytest.warns(cep.LostRowsWarning):
            engine.wait()
    assert list(rows) == [{"ts": NOON, "n": 1, "line": line} for line in (1, 4)]
    assert [row["line"] for row in rejected] == [2, 3, 5, 6]
    with pytest.raises(cep.UserError, match=r"'blob' .* binary"):
        cep.query("SELECT * FROM t", t="t.parquet")


def damage(path, offset):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 16)


def rows_before_failure(sql, path, reason):
    seen = []
    with pytest.raises(cep.RunError, match=f"cannot read all of '{path}': .*{reason}"):
        seen.extend(row["size"] for row in cep.query(sql, t=path))
    return seen


def test_a_damaged_row_group_keeps_the_rows_before_it_and_spares_other_columns():
    write(trades(5000), "t.parquet")
    damage("t.parquet", pq.read_metadata("t.parquet").row_group(3).column(1).data_page_offset)
    assert rows_before_failure("SELECT * FROM t", "t.parquet", "") == list(range(3000))
    assert len(list(cep.query("SELECT size FROM t", t="t.parquet"))) == 5000


def test_a_changed_bit_is_found_in_a_file_of_ours():
    save(trades(5000), "t.parquet", compression="none")
    damage("t.parquet", pq.read_metadata("t.parquet").row_group(0).column(2).data_page_offset - 99)
    assert rows_before_failure("SELECT * FROM t", "t.parquet", "checksum") == []


@pytest.mark.parametrize("ending", ["arrow", "arrows"])
def test_an_arrow_file_that_is_cut_short_keeps_its_whole_batches(ending):
    path = Path(f"t.{ending}")
    write(trades(5000), path.name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert rows_before_failure("SELECT * FROM t", path.name, "cut short") == list(range(2000))


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_file_with_nothing_to_read_is_named(ending):
    write(trades(10), f"t.{ending}")
    for contents in (b"", b"a,b\n1,2\n", Path(f"t.{ending}").read_bytes()[:40]):
        Path(f"t.{ending}").write_bytes(contents)
        with pytest.raises(cep.RunError, match=f"'t.{ending}'"):
            cep.query("SELECT * FROM t", t=f"t.{ending}")


def test_a_reload_reads_another_column_and_begins_another_file():
    write(trades(400_000), "t.parquet", rows=150_000)
    with cep.Engine() as engine:
        engine.add_table("t", "t.parquet")
        engine.add_query("q", "SELECT size FROM t")
        engine.add_sink("out", "file", input="q", path="out.parquet")
        rows = engine.subscribe("q")
        engine.set("engine.batch_rows", 500)
        engine.set("checkpoints.dir", "saved")
        engine.start()
        next(rows)
        engine.remove("q")
        engine.add_query("q", "SELECT size, code FROM t")
        engine.reload()
        assert sum(1 for _ in rows) == 399_999
        engine.wait()
    before, after = read("out.parquet"), read("out-000001.parquet")
    assert before["size"].to_pylist() == list(range(len(before)))
    assert after.to_pydict() == trades(400_000)[len(before) :].drop("ts").to_pydict()


def files_in(folder):
    found = (each for each in Path(folder).rglob("*") if each.is_file())
    return {str(each.relative_to(folder)): each.read_bytes() for each in found}


@pytest.mark.parametrize(
    "sink",
    [
        "path = 'out/t.parquet'\nroll_every = '1h'\npartition_by = ['code']",
        "path = 'out/t.arrow'\nroll_bytes = 50000",
        "path = 'out/t.parquet'",
    ],
)
def test_files_are_the_same_bytes_after_kills_and_stops(sink, program, until):
    write(trades(30_000), "in.parquet", rows=7000)
    Path("t.toml").write_text(f"""
[checkpoints]
dir = 'saved'
every = '100ms'
[sources.t]
type = 'file'
path = 'in.parquet'
speed = '15000x'
[sinks.out]
type = 'file'
input = 't'
{sink}""")
    program("run", "t.toml", "--set", "sources.t.speed=1e9x")
    expected = files_in("out")
    tables = [read(Path("out") / name) for name in expected]
    assert pa.concat_tables(tables).sort_by("size").to_pylist() == trades(30_000).to_pylist()
    shutil.rmtree("out")
    shutil.rmtree("saved")

    def newest():
        names = (each.name.split("-")[1] for each in Path("saved").glob("checkpoint-*"))
        return max((int(name) for name in names if name.isdigit()), default=0)

    for ending in itertools.islice(itertools.cycle([signal.SIGKILL, signal.SIGTERM]), 4):
        wanted = newest() + 2
        with subprocess.Popen([program.path, "run", "t.toml"], stderr=subprocess.DEVNULL) as run:
            until(lambda run=run, wanted=wanted: newest() >= wanted or run.poll() is not None)
            run.send_signal(ending)
        for whole in Path("out").rglob("t*"):
            read(whole)
    # Once more after the end, which must change nothing.
    for _ in range(2):
        program("run", "t.toml")
        assert files_in("out") == expected


def test_a_table_is_refreshed_and_stays_as_it_was_while_its_file_is_unfit(until):
    def save(**columns):
        pq.write_table(pa.table(columns), "draft")
        Path("draft").rename("names.parquet")

    def await_warning(text):
        until(lambda: any(text in each for each in warnings))
        warnings.clear()

    def run(steps):
        with cep.Engine(on_warning=warnings.append) as engine:
            engine.set("checkpoints.dir", "state")
            codes = engine.add_stream("codes", {"code": "VARCHAR"})
            engine.add_source("names", "file", path="names.parquet", refresh="100ms")
            engine.add_query("q", "SELECT n FROM codes JOIN names USING (code)")
            found = []
            engine.subscribe("q", found.append)
            engine.start()

            def look_up():
                codes.push("a")
                until(lambda: found)
                return found.pop()["n"]

            steps(look_up)

    def first(look_up):
        assert look_up() == 1
        save(more=[0.5], n=[2], code=["a"])
        await_warning("is read again")
        assert look_up() == 2
        save(code=["a"], n=["three"])
        await_warning("its column 'n' was BIGINT, and is now VARCHAR")
        Path("names.parquet").write_bytes(Path("names.parquet").read_bytes()[:-9])
        await_warning("stays as it was: cannot read")
        assert look_up() == 2

    def resumed(look_up):
        assert look_up() == 4

    warnings = []
    save(code=["a"], n=[1])
    run(first)
    save(n=[4], code=["a"])
    run(resumed)


@pytest.mark.parametrize("columns", [None, ["n BIGINT", "ts TIMESTAMP"]])
@pytest.mark.parametrize(("history", "numbers"), [("old", [0, 1, 2, 3]), ("old/1.parquet", [1, 3])])
def test_files_may_be_the_history_of_a_feed(history, numbers, columns):
    Path("old").mkdir()
    for first in (0, 1):
        own = [first, first + 2]
        times = [datetime(2024, 1, 1, 0, 0, each) for each in own]
        pq.write_table(pa.table({"ts": times, "n": own}), f"old/{first}.parquet")
    Path("live.jsonl").write_text('{"n": 4, "ts": "2024-01-01 00:00:04"}\n')
    with cep.Engine() as engine:
        engine.add_source("e", "follow", path="live.jsonl", history=history, columns=columns)
        engine.add_query("q", "SELECT n FROM e WHERE rowtime IS NOT NULL")
        rows = engine.subscribe("q")
        engine.start()
        assert [next(rows)["n"] for _ in range(len(numbers) + 1)] == [*numbers, 4]


def test_a_resume_refuses_another_file(program):
    def start():
        engine = cep.Engine(batch_rows=100)
        engine.set("checkpoints.dir", "saved")
        engine.add_source("t", "file", path="t.parquet", speed="10x")
        engine.add_sink("out", "file", input="t", path="out.csv")
        engine.start()
        return engine

    write(trades(100_000), "t.parquet")
    with start(), open("out.csv") as out:
        while len(out.readlines()) < 1:
            pass
    write(trades(100_000, start=1), "t.parquet")
    with pytest.raises(cep.UserError, match="has been replaced"):
        start()


@pytest.mark.parametrize(
    ("part", "settings", "text"),
    [
        ("sink", {"type": "file", "path": "o.parquet.gz"}, "compressed within"),
        ("sink", {"type": "file", "path": "o.arrow", "compression": "snappy"}, "'snappy'"),
        ("sink", {"type": "file", "path": "o.csv", "compression": "zstd"}, "applies to Parquet"),
        ("source", {"type": "tcp", "listen": "9000", "format": "parquet"}, "whole files"),
        ("source", {"type": "follow", "path": "t.parquet"}, "whole files"),
        ("source", {"type": "file", "path": "t.parquet", "skip_lines": 1}, "skip_lines"),
        ("source", {"type": "file", "path": "t.parquet", "header": True}, "header"),
        ("source", {"type": "file", "path": "t.parquet", "types": "sise INT"}, "'size'"),
    ],
)
def test_what_does_not_suit_is_refused(part, settings, text):
    write(trades(1), "t.parquet")
    with cep.Engine() as engine, pytest.raises(cep.UserError, match=text):
        if part == "sink":
            engine.add_table("t", trades(1))
            engine.add_sink("out", input="t", **settings)
        else:
            engine.add_source("t", **settings)
        engine.start()


@pytest.mark.parametrize("ending", ["parquet", "arrow", "arrows"])
def test_a_pipe_that_brings_such_a_file_is_not_read_as_text(ending, program):
    Path("t.csv").write_text("n\n1\n")
    with cep.Engine() as engine:
        engine.add_table("t", "t.csv")
        engine.add_sink("out", "file", input="t", path=f"t.{ending}")
        engine.start()
        engine.wait()
    given = Path(f"t.{ending}").read_bytes()
    end = program("query", "SELECT * FROM t", "--from", "t=-", input=given, status=1)
    assert b"by its path" in end.stderr


def test_a_network_sink_refuses_a_format_of_whole_files():
    with socket.create_server(("127.0.0.1", 0)) as server, cep.Engine() as engine:
        engine.add_table("t", trades(1))
        address = f"127.0.0.1:{server.getsockname()[1]}"
        engine.add_sink("out", "tcp", input="t", connect=address, format="arrow")
        with pytest.raises(cep.UserError, match="only to files"):
            engine.start()


def test_a_program_without_its_helper_says_how_to_get_it(program):
    write(trades(1), "t.parquet")
    shutil.copy(program.path, "cep")
    done = subprocess.run(["./cep", "query", "DESCRIBE 't.parquet'"], env={}, capture_output=True)
    assert done.returncode == 2
    assert b"./dev arrow" in done.stderr
