"""Reads a text file's columns as numbers, times or labels, however they are spelled.

One query counts the values of each column that fit each spelling. A column takes a spelling only
if all its values fit, and if no other that fits would read them differently.
"""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import duckdb

MISSING = "('', 'na', 'n/a', '#n/a', 'nan', 'null')"
MOSTLY = 0.9
"""A column with this share of numbers or dates is a damaged one of that kind, not one of labels."""
NUMBER_LIKE = r"[-+−$€£( ]*[.,]?\d[\d.,'' \x{a0}\x{202f}]*([eE][-+]?\d+)?[%$€£) ]*"
DATE_ORDERS = {"day": "%d{0}%m{0}%{1}", "month": "%m{0}%d{0}%{1}"}
TIMES_OF_DAY = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
NAMED_MONTHS = ["%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]


@dataclass(frozen=True)
class Spelling:
    """What the user said, where a file is ambiguous."""

    decimal: str | None = None
    """"point" or "comma"."""
    dates: str | None = None
    """"day" or "month": which comes first."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def tidy(label: Any) -> Any:
    """A model's label as a file's would be read: composed, trimmed, and with plain spaces."""
    if not isinstance(label, str):
        return label
    return unicodedata.normalize("NFC", label.replace("\xa0", " ")).strip(" ") or None


def _number(text: str, mark: str, other: str) -> str:
    """With this decimal mark, and with any groups of three digits set off by the other one."""
    between = rf"[{other} \x{{a0}}\x{{202f}}'']"
    grouped = rf"[-+]?[1-9]\d{{0,2}}({between}\d{{3}})+([{mark}]\d*)?"

    def cast(digits: str) -> str:
        return f"TRY_CAST(replace({digits}, '{mark}', '.') AS DOUBLE)"

    plain = f"NOT contains({text}, '{other}') AND NOT contains({text}, '_')"
    joined = f"regexp_replace({text}, '{between}', '', 'g')"
    return (
        f"coalesce(CASE WHEN {plain} THEN {cast(text)} END, "
        f"CASE WHEN regexp_full_match({text}, '{grouped}') THEN {cast(joined)} END, "
        f"CASE lower({text}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 END)"
    )


def _date(text: str, order: str) -> str:
    days = [DATE_ORDERS[order].format(mark, year) for year in "yY" for mark in "/.-"]
    formats = [day + time for day in days for time in TIMES_OF_DAY] + NAMED_MONTHS
    iso, other = r"^\d{4}[-/]", r"^(\d\d?[-/. ]|\w+ \d)"
    return (
        f"CASE WHEN regexp_matches({text}, '{iso}') THEN TRY_CAST({text} AS TIMESTAMPTZ)::TIMESTAMP"
        f" WHEN regexp_matches({text}, '{other}') THEN try_strptime({text}, {formats}) END"
    )


class _Column:
    """The two readings of one column as numbers, and the two as dates."""

    def __init__(self, name: str) -> None:
        self.name, self.label = (
            name,
            f"nullif(trim(nfc_normalize(replace({quoted(name)}, chr(160), ' '))), '')",
        )
        plain = f"trim({quoted(name)})"
        self.text = f"(CASE WHEN lower({plain}) NOT IN {MISSING} THEN {plain} END)"
        text = f"replace({self.text}, '−', '-')"
        self.readings = {
            "number": {"point": _number(text, ".", ","), "comma": _number(text, ",", ".")},
            "time": {order: _date(self.text, order) for order in DATE_ORDERS},
        }


def _counts(
    relation: duckdb.DuckDBPyRelation, columns: list[_Column], kind: str
) -> list[list[int]]:
    """For each column: its values, those that fit each reading, and those read in two ways."""
    parts = []
    for column in columns:
        first, second = column.readings[kind].values()
        apart = f"count(nullif({first} <> {second}, false))"
        parts.append(f"[count({column.text}), count({first}), count({second}), {apart}]")
    return list(relation.aggregate(", ".join(parts)).fetchall()[0]) if parts else []


def _first(relation: duckdb.DuckDBPyRelation, column: _Column, condition: str) -> str:
    return repr(relation.filter(condition).project(column.text).limit(1).fetchall()[0][0])


def target_kind(relation: duckdb.DuckDBPyRelation, name: str) -> str:
    """A "number" if it is mostly so, even with units or separators; else a "boolean" or "label"."""
    text = _Column(name).text
    tests = [
        f"{text} IS NOT NULL",
        f"lower({text}) IN ('true', 'false')",
        f"TRY_CAST({text} AS DOUBLE) IS NOT NULL OR regexp_full_match({text}, '{NUMBER_LIKE}')",
    ]
    counts = ", ".join(f"count(*) FILTER ({test})" for test in tests)
    values, booleans, numbers = relation.aggregate(counts).fetchall()[0]
    return "number" if numbers >= MOSTLY * values else "boolean" if booleans == values else "label"


def typed_columns(
    relation: duckdb.DuckDBPyRelation, kinds: Mapping[str, str | None], spelling: Spelling
) -> dict[str, str]:
    """An SQL expression for each column, of the kind given or else of the one that it seems."""
    columns = [_Column(name) for name in kinds]
    typed = {column.name: column.label for column in columns}
    for column in columns:
        if kinds[column.name] == "label":
            typed[column.name] = f"CASE WHEN {column.text} IS NOT NULL THEN {column.label} END"
        elif kinds[column.name] == "boolean":
            typed[column.name] = f"{column.text}::BOOLEAN"
    options = [("number", spelling.decimal, "--decimal"), ("time", spelling.dates, "--dates")]
    for kind, said, option in options:
        undecided = [
            c for c in columns if kinds[c.name] in (kind, None) and typed[c.name] == c.label
        ]
        found = dict(zip(undecided, _counts(relation, undecided, kind), strict=True))
        # A column that fits one reading alone speaks for the ambiguous ones beside it.
        votes = {int(b == n) for n, a, b, _ in found.values() if a != b and n in (a, b)}
        for column, (values, *fits, apart) in found.items():
            names, readings = zip(*column.readings[kind].items(), strict=True)
            best = names.index(said) if said else int(fits[1] > fits[0])
            if max(fits) < MOSTLY * values and kinds[column.name] is None:
                continue
            if fits[best] < values:
                value = _first(
                    relation, column, f"{column.text} IS NOT NULL AND {readings[best]} IS NULL"
                )
                remedy = (
                    ""
                    if kinds[column.name]
                    else "; correct it, or name the column in --categorical"
                )
                raise ValueError(
                    f"column {column.name!r} should hold {kind}s, but has {value}{remedy}"
                )
            if not said and fits[0] == fits[1] and apart:
                value = _first(relation, column, " <> ".join(readings))
                # Nobody groups digits by points without showing a decimal comma somewhere.
                if len(votes) != 1 and (kind == "time" or "," in value or votes):
                    raise ValueError(
                        f"column {column.name!r} has {value}, which can be read in two ways; pass "
                        f"{option} {names[0]} or {option} {names[1]}"
                    )
                best = max(votes, default=0)
            typed[column.name] = readings[best]
    return typed
