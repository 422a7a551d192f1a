import signal
import subprocess
import sys
import threading
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pytest
from samples import MINUTES, minutes_of, trades

import cep


def test_a_result_can_be_read_in_every_way_in_turn():
    result = cep.query(MINUTES, trades=trades(20_000))
    expected = minutes_of(20_000)
    assert result.columns == {"window_start": "TIMESTAMP", "code": "VARCHAR", "total": "BIGINT"}
    assert pa.table(result).to_pylist() == expected
    assert result.to_pandas().to_dict("records") == expected
    assert list(result) == expected


def test_a_large_result_is_run_again_unless_its_input_is_gone(monkeypatch):
    monkeypatch.setattr("cep._query._KEPT_BYTES", 0)
    table = trades(100)
    result = cep.query("SELECT * FROM t", t=table)
    assert list(result) == list(result) == table.to_pylist()
    once = cep.query("SELECT * FROM t", t=table.to_reader())
    assert list(once) == table.to_pylist()
    with pytest.raises(cep.UserError, match="cannot be read again"):
        list(once)


def test_an_empty_result_has_its_columns():
    frame = cep.query("SELECT code, size FROM t", t=trades(5).slice(0, 0)).to_pandas()
    assert list(frame.columns) == ["code", "size"]
    assert frame.empty


def test_paths_globs_and_lists():
    for name, start in (("a,1.csv", 0), ("b.csv", 100)):
        pyarrow.csv.write_csv(trades(100, start), name)
    assert list(cep.query(MINUTES, trades=Path("a,1.csv"))) == minutes_of(100)
    assert list(cep.query(MINUTES, trades="*.csv")) == minutes_of(200)
    assert list(cep.query(MINUTES, trades=["b.csv", Path("a,1.csv")])) == minutes_of(200)
    assert list(cep.query("SELECT count(*) AS n FROM 'b.csv'")) == [{"n": 100}]


def test_a_frame_serves_as_a_look_up_table():
    names = pa.table({"code": ["A", "C"], "name": ["first", "third"]})
    sql = "SELECT size, name FROM t JOIN query ON t.code = query.code"
    assert list(cep.query(sql, t=trades(3), query=names, delay="1s")) == [
        {"size": 0, "name": "first"},
        {"size": 2, "name": "third"},
    ]


def test_time_and_delay_decide_what_is_late():
    table = pa.table({"ms": [0, 5000, 1000]})
    sql = "SELECT count(*) AS n FROM TUMBLE(t, ms, INTERVAL '2' SECOND) GROUP BY window_start"
    with pytest.warns(cep.LostRowsWarning, match="1 late.*a delay of 4s"):
        assert [row["n"] for row in cep.query(sql, t=table, time="ms:ms")] == [1, 1]
    for delay in ("all", "4s", timedelta(seconds=4), {"t": "1m"}):
        assert [row["n"] for row in cep.query(sql, t=table, time="ms:ms", delay=delay)] == [2, 1]


def test_a_mistake_is_raised_at_once_with_its_position():
    with pytest.raises(cep.UserError) as raised:
        cep.query("SELECT code,\n  sise FROM t", t=trades(1))
    assert (raised.value.line, raised.value.column) == (2, 3)
    assert "'size'" in raised.value.hint
    assert "sise FROM t" in str(raised.value)


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        ({"t": 5}, TypeError, "got int"),
        ({"t": "absent.csv"}, cep.UserError, "absent.csv"),
        ({"t": pa.chunked_array([[1]])}, cep.UserError, "not a table"),
        ({"t": trades(1), "delay": "soon"}, cep.UserError, "'soon'"),
        ({"t": trades(1), "time": {"u": "ts"}}, cep.UserError, "'u'"),
    ],
)
def test_a_wrong_argument_is_named(arguments, error, text):
    with pytest.raises(error, match=text):
        cep.query("SELECT * FROM t", **arguments)


def endless(table, fails_after=None):
    def batches():
        count = 0
        while count != fails_after:
            count += 1
            yield from table.to_batches()
        raise OSError("the wire was cut")

    return pa.RecordBatchReader.from_batches(table.schema, batches())


def test_rows_come_while_the_input_goes_on():
    rows = iter(cep.query("SELECT size FROM t", t=endless(trades(2))))
    assert [next(rows)["size"] for _ in range(5)] == [0, 1, 0, 1, 0]


def test_a_producer_that_fails_fails_the_query_after_its_rows():
    seen = []
    with pytest.raises(cep.RunError, match="the wire was cut"):
        seen.extend(cep.query("SELECT size FROM t", t=endless(trades(2), fails_after=2)))
    assert len(seen) == 4
    with pytest.raises(OSError, match="the wire was cut"):
        pa.table(cep.query("SELECT size FROM t", t=endless(trades(2), fails_after=2)))


def test_a_table_is_shown_and_its_text_stays_text():
    result = cep.query("SELECT * FROM t", t=pa.table({"<b>": ["<script>\x1b"] * 30}).to_reader())
    page = result._repr_html_()
    assert "<script>" not in page and "<b>" not in page
    assert page.count("<td>&lt;script&gt;") == 20
    assert "\x1b" not in repr(result)
    assert repr(result).endswith("(the first 20 rows)")
    assert len(list(result)) == 30
    assert repr(cep.query("SELECT 1 AS n")) == "n\nBIGINT\n------\n1\n(1 row)"


def test_other_threads_run_while_a_query_waits():
    is_asked, may_go_on = threading.Event(), threading.Event()

    def batches():
        is_asked.set()
        may_go_on.wait()
        yield from trades(3).to_batches()

    other = threading.Thread(target=lambda: is_asked.wait() and may_go_on.set())
    other.start()
    reader = pa.RecordBatchReader.from_batches(trades(1).schema, batches())
    assert pa.table(cep.query("SELECT * FROM t", t=reader)).num_rows == 3
    other.join()


SILENT_PIPE = "CREATE TABLE t (n BIGINT) WITH ('path' = '-'); SELECT * FROM t"


@pytest.mark.parametrize(
    "waiting",
    [
        f"list(cep.query({SILENT_PIPE!r}))",
        f"import pyarrow; pyarrow.table(cep.query({SILENT_PIPE!r}))",
        "cep.query('SELECT * FROM t', t='-')",
        "e = cep.Engine(); e.add_stream('t', {'n': 'INT'}); e.subscribe('t'); e.start(); e.wait()",
    ],
)
def test_ctrl_c_ends_a_wait(waiting):
    script = f"""
import cep, os, signal, sys, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
def interrupt():
    main = threading.main_thread().ident
    while not sys._current_frames()[main].f_code.co_name.lstrip("_").startswith(("wait", "join")):
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt).start()
{waiting}
"""
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        assert child.wait(60) == -signal.SIGINT
        assert b"KeyboardInterrupt" in child.stderr.read()


def test_the_interpreter_exits_with_a_query_half_read():
    script = """
import cep, itertools, pyarrow as pa
batch = pa.record_batch({"n": [1]})
reader = pa.RecordBatchReader.from_batches(batch.schema, itertools.repeat(batch))
rows = iter(cep.query("SELECT * FROM t", t=reader))
print(next(rows))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"{'n': 1}\n", b"")
