import gc
import itertools
import json
import socket
import threading
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from samples import MINUTES, NOON, minutes_of, trades

import cep

TRADES = {"ts": "TIMESTAMP", "code": "VARCHAR", "size": "BIGINT"}


@pytest.fixture
def engine():
    made = cep.Engine(threads=2)
    yield made
    made.close()


def test_a_query_gives_one_answer_over_a_frame_pushed_rows_and_a_socket(engine):
    table = trades(600)
    assert list(cep.query(MINUTES, trades=table)) == minutes_of(600)

    stream = engine.add_stream("trades", table.schema)
    engine.add_query("minutes", MINUTES)
    rows = engine.subscribe("minutes")
    engine.start()
    stream.push_table(table.slice(0, 200))
    stream.push_rows(table.slice(200, 200).to_pylist())
    for row in table.slice(400).to_pylist():
        stream.push(*row.values())
    assert engine.finish() == {"trades": cep.Counts(600, 0, 0, 0)}
    assert list(rows) == minutes_of(600)

    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    with cep.Engine() as live:
        columns = [f"{name} {kind}" for name, kind in TRADES.items()]
        live.add_source("trades", "tcp", listen=f"127.0.0.1:{address[1]}", columns=columns)
        live.add_query("minutes", MINUTES)
        rows = live.subscribe("minutes")
        live.start()
        with socket.create_connection(address) as sender:
            for row in trades(601).to_pylist():
                sender.sendall(json.dumps(row, default=str).encode() + b"\n")
        assert list(itertools.islice(rows, 30)) == minutes_of(600)


def test_one_thread_can_push_more_than_any_buffer_holds_before_it_reads(engine):
    stream = engine.add_stream("t", {"n": "BIGINT"})
    rows = engine.subscribe("t")
    engine.start()
    stream.push_table(pa.table({"n": pa.arange(0, 1_000_000)}))
    engine.finish()
    assert pa.table(rows)["n"].combine_chunks() == pa.arange(0, 1_000_000)


def test_a_reader_that_stands_still_holds_the_pusher_back(engine):
    stream = engine.add_stream("t", {"n": "BIGINT"})
    rows = engine.subscribe("t")
    engine.start()
    table = pa.table({"n": pa.arange(0, 2_000_000)})
    pusher = threading.Thread(target=lambda: (stream.push_table(table), stream.close()))
    pusher.start()
    pusher.join(0.3)
    assert pusher.is_alive()
    assert sum(map(len, rows.batches())) == 2_000_000
    pusher.join()


def test_every_type_can_be_pushed(engine):
    row = {
        "b": ("BOOLEAN", True),
        "x": ("DOUBLE", 3),
        "ts": ("TIMESTAMP", NOON),
        "length": ("INTERVAL", timedelta(microseconds=-5)),
        "d": ("DECIMAL(30, 2)", Decimal("1234567890123456789012345678.91")),
        "xs": ("ARRAY<TIMESTAMP>", [NOON, None]),
        "m": ("MAP<BIGINT, VARCHAR>", {1: "é"}),
        "r": ("ROW<a DECIMAL(5, 1), b INTERVAL>", {"a": Decimal("0.1"), "b": timedelta(hours=1)}),
        "v": ("VARIANT", "text"),
    }
    stream = engine.add_stream("t", {name: kind for name, (kind, _) in row.items()}, time="none")
    rows = engine.subscribe("t")
    engine.start()
    values = {name: value for name, (_, value) in row.items()}
    stream.push(**values)
    stream.push(ts="2024-07-01 14:00:00+02:00")
    engine.finish()
    assert list(rows) == [values, dict.fromkeys(row) | {"ts": NOON}]


def test_a_row_that_does_not_suit_is_refused_and_changes_nothing(engine):
    stream = engine.add_stream("t", {"n": "BIGINT", "x": "DOUBLE"})
    rows = engine.subscribe("t")
    engine.start()
    for wrong in [(1,), (1.5, 1), (2**63, 1), (True, 1), (1, 2**53 + 1), (1, "1"), {"m": 1}]:
        with pytest.raises(cep.UserError):
            stream.push_rows([(0, 0), wrong])
    for wrong in [{"n": [1.5], "x": [1.0]}, {"n": [1], "x": [2**53 + 1]}, {"n": [1]}]:
        with pytest.raises(cep.UserError):
            stream.push_table(pa.table(wrong))
    stream.push_table(pa.table({"x": [3], "other": [b"x"], "n": [2.0]}))
    engine.finish()
    assert list(rows) == [{"n": 2, "x": 3.0}]
    assert not stream.push(1, 1)


def test_a_reload_keeps_state_and_a_refused_one_changes_nothing(engine):
    stream = engine.add_stream("t", {"ts": "BIGINT", "n": "BIGINT"}, time="ts:s")
    running = "SELECT sum(n) OVER (ORDER BY ts) {} AS total FROM t"
    engine.add_query("q", running.format(""))
    rows, leaving = engine.subscribe("q"), engine.subscribe("t")
    engine.start()
    stream.push_rows([(1, 1), (2, 2), (3, 0)])
    assert [next(rows), next(rows)] == [{"total": 1}, {"total": 3}]

    engine.remove("q")
    engine.add_query("q", "SELECT nothing FROM t")
    with pytest.raises(cep.UserError, match="nothing"):
        engine.reload()
    engine.remove("q")
    engine.add_query("q", running.format("* 10"))
    engine.remove(leaving)
    assert any("removed" in line for line in engine.reload())
    assert [row["n"] for row in leaving] == [1, 2, 0]
    stream.push(4, 4)
    engine.finish()
    assert list(rows)[-1] == {"total": 70}


def test_a_reload_can_read_another_column_of_a_frame(engine):
    may_go_on = threading.Event()

    def batches():
        yield from trades(2).to_batches()
        may_go_on.wait()
        yield from trades(1, start=2).to_batches()

    engine.add_table("t", pa.RecordBatchReader.from_batches(trades(1).schema, batches()))
    engine.add_query("q", "SELECT size FROM t")
    rows = engine.subscribe("q")
    engine.start()
    assert [next(rows), next(rows)] == [{"size": 0}, {"size": 1}]
    engine.remove("q")
    engine.add_query("q", "SELECT code FROM t")
    engine.reload()
    may_go_on.set()
    assert list(rows) == [{"code": "C"}]


def test_a_topology_runs_with_callbacks(engine):
    Path("in.csv").write_text("n\n1\n2\n")
    Path("t.toml").write_text("[sources.t]\ntype = 'file'\npath = 'absent.csv'")
    engine.add_topology(Path("t.toml"))
    engine.set("sources.t.path", "in.csv")
    engine.add_sink("out", "file", input="t", path="out.jsonl")
    rows, sizes = [], []
    engine.subscribe("t", rows.append)
    engine.subscribe_batches("t", lambda batch: sizes.append(pa.record_batch(batch).num_rows))
    engine.start()
    engine.wait()
    assert (rows, sum(sizes)) == ([{"n": 1}, {"n": 2}], 2)
    assert Path("out.jsonl").read_text() == '{"n":1}\n{"n":2}\n'


def test_a_callback_that_raises_fails_the_run(engine):
    engine.add_table("t", trades(3))
    engine.subscribe("t", lambda row: row["absent"])
    engine.start()
    with pytest.raises(cep.RunError, match="KeyError: 'absent'") as raised:
        engine.wait()
    assert isinstance(raised.value.__cause__, KeyError)


def test_a_function_takes_whole_columns(engine):
    sizes = []

    def label(codes, amounts):
        sizes.append(len(codes))
        return pc.binary_join_element_wise(codes, amounts.cast(pa.string()), "-")

    engine.add_function("label", label, ["VARCHAR", "BIGINT"], "VARCHAR")
    engine.add_function("half", lambda x: x.to_numpy() / 2, ["DOUBLE"], "DOUBLE")
    engine.add_function(
        "odd", lambda n: [each % 2 == 1 or None for each in n.to_pylist()], ["INT"], "BOOLEAN"
    )
    engine.add_table("t", trades(3000))
    engine.add_query("q", "SELECT label(code, nullif(size, 1)) l, half(size) h, odd(size) o FROM t")
    rows = engine.subscribe("q")
    engine.start()
    assert list(rows) == [
        {"l": None if n == 1 else f"{'ABC'[n % 3]}-{n}", "h": n / 2, "o": n % 2 == 1 or None}
        for n in range(3000)
    ]
    assert sum(sizes) == 2999
    assert len(sizes) < 30


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda n: 1 / 0, "ZeroDivisionError"),
        (lambda n: n[1:], "2 values for 3 rows"),
        (lambda n: [0.5] * len(n), "is BIGINT, and was given the DOUBLE"),
    ],
)
def test_a_function_that_fails_fails_the_run(engine, function, text):
    engine.add_function("f", function, ["BIGINT"], "BIGINT")
    engine.add_table("t", trades(3))
    engine.add_query("q", "SELECT f(size) FROM t")
    rows = engine.subscribe("q")
    engine.start()
    with pytest.raises(cep.RunError, match=f"the function 'f' failed: .*{text}"):
        list(rows)


def test_a_stopped_run_resumes_with_no_row_lost_or_repeated():
    table, seen = trades(600), []
    for end in (250, 600):
        with cep.Engine() as engine:
            engine.set("checkpoints.dir", "saved")
            stream = engine.add_stream("trades", TRADES)
            engine.add_query("minutes", MINUTES)
            engine.subscribe("minutes", seen.append)
            engine.start()
            stream.push_table(table[engine.checkpointed_rows("trades") : end])
            if end == 600:
                engine.finish()
    assert seen == minutes_of(600)


def test_a_checkpoint_does_not_count_rows_that_were_never_read():
    def start():
        engine = cep.Engine()
        engine.set("checkpoints.dir", "saved")
        engine.add_table("t", trades(100))
        rows = engine.subscribe("t")
        engine.start()
        return engine, rows

    engine, rows = start()
    with pytest.raises(cep.RunError, match="not all read"), engine:
        next(rows)
    engine, rows = start()
    with engine:
        assert len(list(rows)) == 100


def test_an_engine_that_is_dropped_stops():
    def start():
        engine = cep.Engine()
        engine.set("checkpoints.dir", "saved")
        engine.add_stream("t", TRADES)
        engine.subscribe("t")
        engine.start()
        return engine

    first = start()
    with pytest.raises(TimeoutError):
        first.wait(0)
    with pytest.raises(cep.Error, match="saved"):
        start()
    del first
    gc.collect()
    start().close()
