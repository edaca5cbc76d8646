"""The ways in which a text file spells numbers, times and labels.

Each reading turns a column of text into values, with a null wherever the text does not fit.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

MISSING = ["", "na", "n/a", "#n/a", "nan", "null"]
SPACES = " \xa0"
DATE_ORDERS = {"day": "%d{0}%m{0}%{1}", "month": "%m{0}%d{0}%{1}"}
TIMES_OF_DAY = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
NAMED_MONTHS = ["%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]
ISO_START, DATE_START = r"^\d{4}[-/]", r"^(\d\d?[-/. ]\w+[-/. ]\d|[A-Za-z]{3,9} \d\d?,)"

_MISSING = pa.array(
    [case(word) for word in MISSING for case in (str.lower, str.upper, str.title)] + ["NaN"]
)


def known(text: Any) -> Any:
    """Trimmed, and with nulls for the words that stand for missing."""
    text = pc.utf8_trim(text, SPACES)
    gaps = pc.is_in(text, _MISSING)
    return pc.if_else(gaps, None, text) if pc.any(gaps).as_py() else text


def _by_label(change: Callable[[Any], Any], text: Any) -> Any:
    """Changes each distinct value once."""
    distinct = pc.unique(text)
    return change(distinct).take(pc.index_in(text, distinct))


def _tidy(text: Any) -> Any:
    text = pc.utf8_trim(pc.replace_substring(text, "\xa0", " "), " ")
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = _sql("nfc_normalize(text)", text)
    for pattern, written in [
        (r"^(-?\d+)\.0+$", r"\1"),
        ("(?i)^true$", "True"),
        ("(?i)^false$", "False"),
    ]:
        text = pc.replace_substring_regex(text, pattern, written)
    return pc.if_else(pc.equal(text, ""), None, text)


def labels(text: Any) -> Any:
    """Without what saving a file changes: spaces, accents, 1.0 for 1, TRUE for True."""
    return _by_label(_tidy, text)


def keys(text: Any) -> Any:
    """Labels for matching alone, in which True is 1 too."""

    def change(distinct: Any) -> Any:
        text = pc.replace_substring_regex(_tidy(distinct), "^True$", "1")
        return pc.replace_substring_regex(text, "^False$", "0")

    return _by_label(change, text)


def plain(text: Any) -> Any:
    """The numbers, if all are written as programs write them, and else None."""
    with suppress(pa.ArrowInvalid):
        # A cast that fails is slow, so a few values are tried first.
        text[:20].cast(pa.float64())
        return text.cast(pa.float64())
    return None


def _number(mark: str, other: str, text: Any) -> Any:
    """With this decimal mark, and with any groups of three digits set off by the other one."""
    if mark == "." or not pc.any(pc.match_substring(text, ".")).as_py():
        numbers = plain(text if mark == "." else pc.replace_substring(text, mark, "."))
        if numbers is not None:
            return numbers
    between = rf"[{other} \x{{a0}}\x{{202f}}']"
    bare = rf"(\d+[{mark}]?\d*|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity"
    pattern = rf"^([-+−]?({bare}|[1-9]\d{{0,2}}({between}\d{{3}})+([{mark}]\d*)?)|true|false)$"
    text = pc.if_else(pc.match_substring_regex(text, pattern, ignore_case=True), text, None)
    if text.null_count < len(text):
        text = pc.replace_substring_regex(pc.ascii_lower(text), between, "")
        for old, new in [(mark, "."), ("−", "-"), ("true", "1"), ("false", "0")]:
            text = pc.replace_substring(text, old, new)
    return text.cast(pa.float64())


def _time(order: str, text: Any) -> Any:
    days = [DATE_ORDERS[order].format(mark, year) for year in "yY" for mark in "/.-"]
    formats = [day + time for day in days for time in TIMES_OF_DAY] + NAMED_MONTHS
    cases = [
        (ISO_START, "TRY_CAST(text AS TIMESTAMPTZ)::TIMESTAMP"),
        (DATE_START, f"try_strptime(text, {formats})"),
    ]
    needed = " ".join(
        f"WHEN regexp_matches(text, '{start}') THEN {value}"
        for start, value in cases
        if pc.any(pc.match_substring_regex(text, start)).as_py()
    )
    if not needed:
        return pa.nulls(len(text), pa.timestamp("us"))
    return _by_label(partial(_sql, f"CASE {needed} END"), text)


@cache
def _connection() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    return connection.execute("SET TimeZone = 'UTC'").execute("SET enable_progress_bar = false")


def _sql(expression: str, text: Any) -> Any:
    table = _connection().from_arrow(pa.table({"text": text})).project(expression).to_arrow_table()
    return table.column(0).combine_chunks()


READINGS: dict[str, dict[str, Callable[[Any], Any]]] = {
    "number": {"point": partial(_number, ".", ","), "comma": partial(_number, ",", ".")},
    "time": {order: partial(_time, order) for order in DATE_ORDERS},
}
"""For each kind, its two readings by name."""
