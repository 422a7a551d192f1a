from datetime import datetime, timedelta
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import NOON, SAMPLES, repeated, values_of

import cep


@pytest.mark.parametrize("name", SAMPLES)
def test_a_slice_of_each_type_keeps_its_values(name):
    array, values = repeated(name, 70)
    for first in (0, 3, 8):
        result = cep.query("SELECT x FROM t", t=pa.table({"x": array.slice(first)}))
        assert [row["x"] for row in result] == values[first:]
        exported = pa.table(result)
        exported.validate(full=True)
        assert values_of(exported["x"]) == values[first:]


def test_a_filter_exports_only_its_rows():
    table = pa.table({"n": range(8), "x": repeated("list", 2)[0], "s": list("abcdefgh")})
    result = pa.table(cep.query("SELECT * FROM t WHERE n % 3 = 0", t=table))
    assert result.to_pylist() == table.take([0, 3, 6]).to_pylist()


def test_agreeing_layouts_are_not_copied():
    table = pa.table({"n": range(1000), "x": [0.5] * 1000, "s": ["text"] * 1000})
    result = pa.table(cep.query("SELECT * FROM t", t=table))
    for name in table.column_names:
        assert result[name].chunk(0).buffers()[-1].address == (
            table[name].chunk(0).buffers()[-1].address
        )


@pytest.mark.parametrize(
    ("array", "name"),
    [
        (pa.array([b"x"]), "binary"),
        (pa.array([[b"x"]], pa.list_(pa.binary(1))), "fixed_size_binary"),
        (pa.array([1], pa.time64("us")), r"time64\[us\]"),
        (pa.array([1], pa.decimal256(50, 0)), r"decimal256\(50, 0\)"),
        (pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])]), "sparse_union"),
    ],
)
def test_a_type_that_we_lack_is_refused_by_name_if_it_is_read(array, name):
    table = pa.table({"n": [1], "odd": array})
    with pytest.raises(cep.UserError, match=f"'odd' .* type {name} "):
        cep.query("SELECT * FROM t", t=table)
    assert list(cep.query("SELECT n FROM t", t=table)) == [{"n": 1}]


@pytest.mark.parametrize(
    ("values", "arrow_type", "reason"),
    [
        ([1, 2**63, 2], pa.uint64(), "too large"),
        ([[1], [2**64 - 1], [2]], pa.list_(pa.uint64()), "too large"),
        ([NOON, datetime(9999, 12, 31), NOON], pa.timestamp("us", "UTC"), "outside the years"),
        ([(0, 1, 0), (1, 0, 0), (0, 2, 0)], pa.month_day_nano_interval(), "months"),
    ],
)
def test_a_value_that_does_not_fit_rejects_its_row(values, arrow_type, reason, caplog):
    table = pa.table({"n": range(6), "x": pa.array(values * 2, arrow_type)})
    result = cep.query("SELECT * FROM t", t=table, time="none")
    with pytest.warns(cep.LostRowsWarning, match="2 rejected"):
        assert [row["n"] for row in result] == [0, 2, 3, 5]
    assert result.counts["t"] == cep.Counts(read=6, late=0, rejected=2, dropped=0)
    assert [line.split(":")[1] for line in caplog.messages if reason in line] == ["2", "5"]


def test_pandas_gives_its_index_categories_and_missing_values():
    frame = pd.DataFrame(
        {"kind": pd.Categorical(["a", None]), "n": pd.array([None, 2], "Int8"), "x": [None, 0.5]},
        pd.DatetimeIndex([NOON, NOON], name="ts"),
    )
    assert list(cep.query("SELECT ts, kind, n, x FROM t", t=frame)) == [
        {"ts": NOON, "kind": "a", "n": None, "x": None},
        {"ts": NOON, "kind": None, "n": 2, "x": 0.5},
    ]


def test_polars_gives_its_views_and_categories_and_takes_them_back():
    rows = [
        {"s": "a long text, in a buffer", "kind": "b", "xs": ["x"], "r": {"a": 1}, "none": None},
        {"s": None, "kind": "a", "xs": None, "r": None, "none": None},
    ]
    frame = pl.DataFrame(rows).with_columns(pl.col("kind").cast(pl.Categorical))
    result = cep.query("SELECT * FROM t", t=frame)
    assert list(result) == pl.DataFrame(result).to_dicts() == result.to_polars().to_dicts() == rows


def test_duckdb_gives_its_results_and_takes_ours():
    connection = duckdb.connect()
    relation = connection.sql(
        "SELECT sum(i) AS total, 1.50 AS d, INTERVAL 90 SECOND AS length, 'a'::ENUM('a') AS e "
        "FROM range(5) t(i)"
    )
    expected = {"total": 10, "d": Decimal("1.50"), "length": timedelta(seconds=90), "e": "a"}
    result = cep.query("SELECT * FROM t", t=relation)
    assert list(result) == [expected]
    assert connection.sql("SELECT * FROM result").fetchall() == [tuple(expected.values())]


def test_two_results_of_one_duckdb_connection_are_both_read_whole():
    connection = duckdb.connect()
    left, right = (connection.sql(f"SELECT range AS n FROM range({n})") for n in (3_000_000, 7))
    result = cep.query(
        "SELECT count(*) AS n FROM (SELECT n FROM a UNION ALL SELECT n FROM b)", a=left, b=right
    )
    connection.sql("SELECT 1").fetchall()
    assert list(result) == [{"n": 3_000_007}]
    assert list(cep.query("SELECT * FROM t", t=connection.execute("SELECT 1 AS n"))) == [{"n": 1}]


def test_values_of_no_fixed_type():
    sql = """SELECT CAST('9007199254740993' AS NUMBER) AS n, CAST('{"a":[1]}' AS VARIANT) AS v"""
    result = cep.query(sql)
    assert list(result) == [{"n": 2**53 + 1, "v": {"a": [1]}}]
    with pytest.raises(cep.RunError, match="would be rounded"):
        result.to_arrow()
