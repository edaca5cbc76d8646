"""Chooses how each column of a text file is read.

One pass counts the values that fit each reading. A column takes a reading only if all its values
fit, and if no other that fits would read them differently.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgfit.cli.spelling import READINGS, keys, known, labels, plain

Tables = Callable[[list[str]], Iterable[Any]]
"""Gives the file's batches anew, with at least these columns."""
Change = Callable[[Any], Any]

MOSTLY = 0.9
"""A column with this share of numbers or dates is a damaged one of that kind, not one of labels."""
PROBE = 200
"""The values of a batch that tell which readings are worth trying on all of them."""
MANY = 10
"""More distinct numbers than this are not the names of classes."""


@dataclass(frozen=True)
class Spelling:
    """What the user said, where a file is ambiguous."""

    decimal: str | None = None
    """"point" or "comma"."""
    dates: str | None = None
    """"day" or "month": which comes first."""


def _counts(text: Any, kind: str) -> list[int]:
    """The values, those that fit each reading, and those that are read in two ways."""
    readings = list(READINGS[kind].values())
    if kind == "number" and (numbers := plain(text)) is not None:
        # Most columns are plain, and need no cleaning unless their points could group digits.
        count, probe = pc.sum(pc.invert(pc.is_nan(numbers))).as_py() or 0, known(text[:PROBE])
        if readings[1](probe).null_count > probe.null_count:
            return [count, count, 0, 0]
        if not pc.any(pc.match_substring(text, ".")).as_py():
            return [count, count, count, 0]
    text = known(text).drop_null()
    values = [reading(text[:PROBE]) for reading in readings]
    fits = [len(own) - own.null_count for own in values]
    if len(text) > PROBE:
        tried = [count == max(fits) and count > 0 for count in fits]
        values = [read(text) if go else None for read, go in zip(readings, tried, strict=True)]
        fits = [0 if own is None else len(own) - own.null_count for own in values]
    apart = pc.sum(pc.not_equal(*values)).as_py() if min(fits) else 0
    return [len(text), *fits, apart or 0]


def _first(tables: Tables, name: str, wanted: Change) -> str | None:
    for table in tables([name]):
        text = known(table[name]).drop_null()
        if len(found := text.filter(wanted(text))):
            return repr(found[0].as_py())
    return None


def changes(
    tables: Tables, kinds: Mapping[str, str | None], spelling: Spelling
) -> dict[str, Change]:
    """For each column, of the kind given or else of the one that it seems."""
    chosen: dict[str, Change] = {
        name: keys if kind == "key" else labels for name, kind in kinds.items()
    }
    options = [("number", spelling.decimal, "--decimal"), ("time", spelling.dates, "--dates")]
    for kind, said, option in options:
        undecided = [
            name for name in kinds if kinds[name] in (kind, None) and chosen[name] is labels
        ]
        counts = np.zeros((len(undecided), 4), int)
        for table in tables(undecided) if undecided else []:
            counts += [_counts(table[name], kind) for name in undecided]
        # A column that fits one reading alone speaks for the ambiguous ones beside it.
        votes = {int(b == n) for n, a, b, _ in counts.tolist() if a != b and n in (a, b)}
        names, readings = zip(*READINGS[kind].items(), strict=True)
        for name, (values, *fits, apart) in zip(undecided, counts.tolist(), strict=True):
            best = names.index(said) if said else int(fits[1] > fits[0])
            if max(fits) < MOSTLY * values and kinds[name] is None:
                continue
            if fits[best] < values and (value := _first(tables, name, _misfit(readings[best]))):
                raise ValueError(
                    f"column {name!r} should hold {kind}s, but has {value}; correct it, or name "
                    "the column in --categorical when fitting"
                )
            if not said and fits[0] == fits[1] and apart:
                value = str(_first(tables, name, _ambiguous(*readings)))
                # Nobody groups digits by points without showing a decimal comma somewhere.
                if len(votes) != 1 and (kind == "time" or "," in value or votes):
                    raise ValueError(
                        f"column {name!r} has {value}, which can be read in two ways; pass "
                        f"{option} {names[0]} or {option} {names[1]}"
                    )
                best = max(votes, default=0)
            chosen[name] = _of_known(readings[best])
    return chosen


def _misfit(reading: Change) -> Change:
    return lambda text: reading(text).is_null()


def _ambiguous(first: Change, second: Change) -> Change:
    return lambda text: pc.not_equal(first(text), second(text))


def _of_known(reading: Change) -> Change:
    def change(text: Any) -> Any:
        numbers = plain(text) if reading is READINGS["number"]["point"] else None
        return reading(known(text)) if numbers is None else numbers

    return change


def classes(tables: Tables, name: str, wanted: bool, declared: bool) -> Change | None:
    """How a target is read as labels; None if it holds numbers and labels are not `wanted`.

    Unless it is `declared` categorical, a word for missing among them is an error.
    """
    rows = numbers = 0
    distinct: set[str] = set()
    for table in tables([name]):
        text = known(table[name]).drop_null()
        rows += len(text)
        numbers += (
            pc.sum(pc.match_substring_regex(text, r"^[-+−$€£( ]*[\d.,' ]+[%$€£) ]*$")).as_py() or 0
        )
        distinct.update(
            pc.unique(labels(table[name][: None if len(distinct) < 1000 else 0]))
            .drop_null()[:1000]
            .to_pylist()
        )
    amounts = sum(label.lstrip("-+−$€£(.")[:1].isdigit() for label in distinct)
    if not wanted and (numbers >= MOSTLY * rows or amounts > max(MANY, MOSTLY * len(distinct))):
        return None
    gaps = sorted(label for label in distinct if known(pa.array([label])).null_count)
    if gaps and not declared:
        raise ValueError(
            f"the target {name!r} has {gaps[0]!r}. If that means missing, drop those rows; if it "
            f"is a class, pass --categorical {name}"
        )
    whole = all(
        label.removeprefix("-").isdecimal() and str(int(label)) == label and len(label) < 18
        for label in distinct
    )
    kind = pa.bool_() if distinct <= {"True", "False"} else pa.int64() if whole else pa.string()
    return lambda text: labels(text).cast(kind)
