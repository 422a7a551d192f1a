"""Arrow arrays of every type that is read, each with the Python values that it stands for."""

from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

UTC = timezone.utc
NOON = datetime(2024, 7, 1, 12, tzinfo=UTC)
TIMES = [NOON, None, datetime(1969, 12, 31, 23, 59, 59, tzinfo=UTC)]
LENGTHS = [timedelta(days=2, seconds=3), None, timedelta(seconds=-1)]
TEXTS = ["twelve bytes", None, "", "thirteen byte", "naïve \0 文字, and long enough for a buffer"]
LISTS = [[1, None, 3], None, [], [4]]
DAYS = [date(2024, 2, 29), None, date(1900, 1, 1)]
MIDNIGHTS = [each and datetime(each.year, each.month, each.day, tzinfo=UTC) for each in DAYS]
NESTED = pa.list_(
    pa.struct(
        [
            ("at", pa.timestamp("ms", "UTC")),
            ("tags", pa.list_(pa.string())),
            ("price", pa.decimal128(30, 2)),
            ("ok", pa.bool_()),
        ]
    )
)


def same(values, arrow_type):
    return pa.array(values, arrow_type), values


def integers(bits, signed):
    least = -(2 ** (bits - 1)) if signed else 0
    most = min(2 ** (bits - signed), 2**63) - 1
    return same([least, None, most, 1], getattr(pa, f"{'' if signed else 'u'}int{bits}")())


def decimals(arrow_type):
    digits = "9" * arrow_type.precision
    values = [Decimal(f"{digits}E-2"), None, Decimal(f"-{digits}E-2"), Decimal("0.05")]
    return same(values, arrow_type)


SAMPLES = {
    "null": same([None, None], pa.null()),
    "bool": same([True, None, False], pa.bool_()),
    **{f"int{bits}": integers(bits, True) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": integers(bits, False) for bits in (8, 16, 32, 64)},
    "float16": same([1.5, None, -(2.0**-24), 65504.0, float("inf")], pa.float16()),
    "float32": same([0.25, None, float("-inf")], pa.float32()),
    "float64": same([0.1, None, 1e308], pa.float64()),
    "string": same(TEXTS, pa.string()),
    "large_string": same(TEXTS, pa.large_string()),
    "string_view": same(TEXTS, pa.string_view()),
    "dictionary": (pa.array(TEXTS).dictionary_encode(), TEXTS),
    "dictionary_without_nulls": same(["b", "a", "b"], pa.dictionary(pa.uint8(), pa.string())),
    "runs": (pc.run_end_encode(pa.array([7, 7, None, 8, 8, 8])), [7, 7, None, 8, 8, 8]),
    **{f"time_{unit}": same(TIMES, pa.timestamp(unit, "UTC")) for unit in ("s", "ms", "us", "ns")},
    "time_naive": same(TIMES, pa.timestamp("us")),
    "time_zoned": (
        pa.array(
            [datetime(2024, 7, 1, 14, tzinfo=ZoneInfo("Europe/Berlin"))],
            pa.timestamp("ms", "Europe/Berlin"),
        ),
        [NOON],
    ),
    "date32": (pa.array(DAYS, pa.date32()), MIDNIGHTS),
    "date64": (pa.array(DAYS, pa.date64()), MIDNIGHTS),
    **{f"duration_{unit}": same(LENGTHS, pa.duration(unit)) for unit in ("s", "ms", "us", "ns")},
    "month_day_nano": (
        pa.array([(0, 2, 3 * 10**9), None, (0, 0, -(10**9))], pa.month_day_nano_interval()),
        LENGTHS,
    ),
    "decimal32": decimals(pa.decimal32(9, 2)),
    "decimal64": decimals(pa.decimal64(18, 2)),
    "decimal128_narrow": decimals(pa.decimal128(10, 2)),
    "decimal128": decimals(pa.decimal128(38, 2)),
    "decimal256": decimals(pa.decimal256(38, 2)),
    "list": same(LISTS, pa.list_(pa.int32())),
    "large_list": same(LISTS, pa.large_list(pa.int64())),
    "list_view": same(LISTS, pa.list_view(pa.int16())),
    "large_list_view": same(LISTS, pa.large_list_view(pa.int8())),
    "fixed_list": same([[1.5, None], None, [2.5, 3.5]], pa.list_(pa.float32(), 2)),
    "struct": same([{"a": 1, "b c": "x"}, None, {"a": None, "b c": None}], None),
    "map": same([{"b": 1, "a": None}, None, {}], pa.map_(pa.string(), pa.int32())),
    "nested": same(
        [[{"at": NOON, "tags": ["a\0b", None], "price": Decimal("-1.25"), "ok": True}, None], []],
        NESTED,
    ),
}

# Arrow cannot write these as Parquet and read them back.
NOT_IN_PARQUET = {"runs", "month_day_nano", "fixed_list"}


def repeated(name, times):
    array, values = SAMPLES[name]
    return pa.concat_arrays([array] * times), values * times


def values_of(column):
    return column.to_pylist(maps_as_pydicts="strict")


def trades(count, start=0):
    """A row each second, in three codes."""
    rows = range(start, start + count)
    return pa.table(
        {
            "ts": pa.array([row * 10**6 for row in rows], pa.timestamp("us", "UTC")),
            "code": ["ABC"[row % 3] for row in rows],
            "size": list(rows),
        }
    )


MINUTES = """
    SELECT window_start, code, sum(size) AS total
    FROM TUMBLE(trades, ts, INTERVAL '1' MINUTE) GROUP BY window_start, code"""


def minutes_of(count):
    """The answer to MINUTES over so many trades."""
    totals = {}
    for row in range(count):
        key = (row // 60, "ABC"[row % 3])
        totals[key] = totals.get(key, 0) + row
    return [
        {"window_start": datetime.fromtimestamp(60 * minute, UTC), "code": code, "total": total}
        for (minute, code), total in sorted(totals.items())
    ]
