"""Turns the values of a pushed row into those that a Batch is made from."""

import json
import numbers
import operator
from collections.abc import Callable
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any

from cep._errors import UserError

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def _boolean(value: Any) -> bool:
    # NumPy's is no subclass of bool.
    if type(value).__name__ not in ("bool", "bool_"):
        raise TypeError
    return bool(value)


def _bigint(value: Any) -> int:
    whole = operator.index(value)
    if isinstance(value, bool) or not -(2**63) <= whole < 2**63:
        raise ValueError
    return whole


def _double(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real | Decimal):
        raise TypeError
    if isinstance(value, numbers.Integral) and int(float(value)) != int(value):
        raise ValueError
    return float(value)


def _varchar(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _nanos(length: timedelta, more: int) -> int | None:
    # Only pandas' NaT differs from itself.
    if length != length:
        return None
    nanos = ((length.days * 86_400 + length.seconds) * 10**6 + length.microseconds) * 1000 + more
    if not -(2**63) < nanos < 2**63 - 1:
        raise ValueError
    return nanos


def _interval(value: Any) -> int | None:
    if not isinstance(value, timedelta) and value == value:
        raise TypeError
    return _nanos(value, getattr(value, "nanoseconds", 0))


def _timestamp(value: Any) -> int | str | None:
    if isinstance(value, str):
        return value
    if not isinstance(value, date):
        raise TypeError
    time = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    aware = time if time.tzinfo else time.replace(tzinfo=timezone.utc)
    return _nanos(aware - _EPOCH, getattr(value, "nanosecond", 0))


def _number(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, numbers.Real | Decimal | str):
        raise TypeError
    return str(value)


def _json(value: Any) -> str:
    def plain(item: Any) -> object:
        if isinstance(item, timedelta):
            return f"{item // timedelta(microseconds=1)}us"
        return str(item) if isinstance(item, date | Decimal) else item.tolist()

    return json.dumps(value, default=plain)


def _unsupported(_: Any) -> object:
    raise TypeError


_CONVERTERS: dict[str, Callable[[Any], object]] = {
    "BOOLEAN": _boolean,
    "BIGINT": _bigint,
    "DOUBLE": _double,
    "VARCHAR": _varchar,
    "TIMESTAMP": _timestamp,
    "INTERVAL": _interval,
    "DECIMAL": _number,
    "NUMBER": _number,
    "MAP": _unsupported,
}


def converter_for(column: str, sql_type: str) -> Callable[[object], object]:
    """The converter raises UserError for a value that the column cannot hold as it is."""
    convert = _CONVERTERS.get(sql_type.partition("(")[0], _json)

    def checked(value: object) -> object:
        try:
            return None if value is None else convert(value)
        except (TypeError, ValueError, OverflowError, AttributeError):
            message = f"the column {column!r} is {sql_type}, and was given {value!r:.100}"
            raise UserError(message) from None

    return checked
