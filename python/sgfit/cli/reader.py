"""Opens CSV, TSV, gzip and Parquet files with DuckDB, as tables of typed columns."""

import codecs
import csv
import glob
import gzip
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgfit.cli import columns
from sgfit.cli.columns import Change, Spelling
from sgfit.cli.spelling import SPACES, keys
from sgfit.cli.writer import PARQUET
from sgfit.types import Mask

BATCH_VALUES = 1 << 22
KEPT_BYTES = 1 << 29
EDITED = 1 << 25
"""Bytes of the largest file that someone may have edited by hand."""
TITLE_LINES = 100


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def batches(relation: duckdb.DuckDBPyRelation) -> Iterator[Any]:
    """Arrow tables in the file's order; one even if it has no rows."""
    rows = max(BATCH_VALUES // len(relation.columns), 8192)
    reader, held, first = relation.to_arrow_reader(rows), [], True
    # DuckDB gives what one buffer of a wide file holds, and each column of each table costs calls.
    for batch in reader:
        held.append(batch)
        if sum(map(len, held)) >= 0.8 * rows:
            yield pa.Table.from_batches(held)
            held, first = [], False
    if held or first:
        yield pa.Table.from_batches(held, reader.schema)


class Kept:
    """Tables that are made anew for each pass, unless one pass has shown that they are small."""

    def __init__(self, make: Callable[[], Iterator[Any]], size: int = 0) -> None:
        """`size` is their bytes, if that is known roughly."""
        self._make, self._large = make, size > KEPT_BYTES
        self.kept: list[Any] = []

    def __call__(self) -> Iterator[Any]:
        if self.kept:
            yield from self.kept
            return
        size = 0
        seen: list[Any] = []
        for table in self._make():
            size += table.get_total_buffer_size()
            self._large |= size > KEPT_BYTES
            seen = [] if self._large else [*seen, table]
            yield table
        self.kept = seen


class File:
    """A Parquet file, whose columns have their types."""

    def __init__(self, path: Path, relation: duckdb.DuckDBPyRelation) -> None:
        self.path, self.relation, self.columns = path, relation, relation.columns
        self._types = dict(zip(self.columns, map(str, relation.types), strict=True))

    def require(self, names: Sequence[str]) -> None:
        if lacking := [name for name in names if name not in self._types]:
            raise ValueError(f"{self.path} has no column {lacking}; it has {self.columns[:50]}")

    def rows(self) -> int:
        return int(self.relation.count("*").fetchall()[0][0])

    def tables(self, names: Sequence[str]) -> Iterator[Any]:
        """With at least these columns, as the file has them."""
        return batches(self.relation.project(", ".join(map(quoted, names))))

    def changes(self, kinds: Mapping[str, str | None]) -> dict[str, Change]:
        """For the columns that must change to be of these kinds, or of what they seem if None.

        The kind "key" is for labels that are to be matched.
        """
        changes: dict[str, Change] = {}
        for name, kind in kinds.items():
            if self._types[name].startswith(("DECIMAL", "HUGEINT")):
                changes[name] = lambda values: values.cast(pa.float64(), safe=False)
            elif kind == "key" and self._types[name].startswith(("VARCHAR", "ENUM")):
                changes[name] = lambda values: keys(values.cast(pa.string()))
        return changes

    def classes(self, name: str, wanted: bool, declared: bool) -> Change | None:
        """How a target is read as labels; None if it holds numbers and labels are not wanted."""
        labelled = wanted or self._types[name].startswith(("VARCHAR", "BOOLEAN", "ENUM"))
        return (lambda values: values) if labelled else None


class TextFile(File):
    """Without the rows, and the columns without a name, that hold only separators."""

    def __init__(self, path: Path, relation: duckdb.DuckDBPyRelation, spelling: Spelling) -> None:
        super().__init__(path, relation)
        self._spelling = spelling
        self._whole = Kept(lambda: map(_without_blank_rows, batches(relation)))
        empty = [name for name in self.columns if re.fullmatch(r"column\d+", name)]
        for table in self._values(empty) if empty else []:
            empty = [name for name in empty if _blank(table[name]).all()]
        self.columns = [name for name in self.columns if name not in empty]

    def rows(self) -> int:
        """At most."""
        return sum(map(len, self._whole.kept)) or super().rows()

    def tables(self, names: Sequence[str]) -> Iterator[Any]:
        return self._whole()

    def _values(self, names: Sequence[str]) -> Iterator[Any]:
        """Of some columns, perhaps with blank rows. A few are read much faster than all."""
        few = 10 * len(names) < len(self.columns) and not self._whole.kept
        return super().tables(names) if few else self._whole()

    def changes(self, kinds: Mapping[str, str | None]) -> dict[str, Change]:
        return columns.changes(self._values, kinds, self._spelling)

    def classes(self, name: str, wanted: bool, declared: bool) -> Change | None:
        return columns.classes(self._values, name, wanted, declared)


def _blank(text: Any) -> Mask:
    return np.asarray(pc.equal(pc.utf8_trim(text, SPACES), "").fill_null(True))


def _without_blank_rows(table: Any) -> Any:
    blank = np.ones(len(table), bool)
    for column in table.itercolumns():
        if not (blank := blank & _blank(column)).any():
            return table
    return table.filter(~blank)


@contextmanager
def opened(path: Path, encoding: str, spelling: Spelling, named: str) -> Iterator[File]:
    """`named` is a column that the header should have."""
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    if not path.is_dir() and not path.stat().st_size:
        raise ValueError(f"{path} is empty, or is a pipe, which cannot be read more than once")
    config: Any = {"autoinstall_known_extensions": False}
    with tempfile.TemporaryDirectory() as scratch, duckdb.connect(config=config) as connection:
        connection.execute("SET temp_directory = ?", [scratch])
        connection.execute("SET enable_progress_bar = false").execute("SET TimeZone = 'UTC'")
        try:
            if path.is_dir() or path.suffix.lower() in PARQUET:
                pattern = glob.escape(str(path.resolve())) + "/**/*.parquet" * path.is_dir()
                options: Any = {"union_by_name": True, "hive_partitioning": path.is_dir()}
                yield File(path, connection.read_parquet(pattern, **options))
            else:
                plain = _plain(path, encoding, Path(scratch))
                yield TextFile(path, _text(connection, plain, named), spelling)
        except (duckdb.Error, OSError, UnicodeError) as error:
            raise ValueError(_explained(path, error)) from error


def _lines(path: Path, encoding: str) -> TextIO:
    return (
        gzip.open(path, "rt", encoding=encoding)
        if path.suffix == ".gz"
        else path.open(encoding=encoding)
    )


def _plain(path: Path, encoding: str, scratch: Path) -> Path:
    """In UTF-8, with one kind of line end and no line of blanks, which DuckDB insists on."""
    if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig") and path.stat().st_size > EDITED:
        return path
    with (
        _lines(path, encoding) as source,
        (scratch / "copy.csv").open("w", encoding="utf-8", newline="") as copy,
    ):
        copy.writelines(line if line.strip(" \n") else "\n" for line in source)
    return scratch / "copy.csv"


def _text(connection: duckdb.DuckDBPyConnection, path: Path, named: str) -> duckdb.DuckDBPyRelation:
    """All as text, from the header on."""
    cell = re.compile(rf'(^|[,;|\t])[" ]*{re.escape(named)}[" ]*([,;|\t]|$)')
    with _lines(path, "utf-8-sig") as lines:
        found = (each for each in enumerate(islice(lines, TITLE_LINES)) if cell.search(each[1]))
        header, line = next(found, (0, ""))
    # Left to guess, DuckDB takes a row that starts with #N/A for a comment.
    options: Any = {"header": True, "comment": "", "quotechar": '"', "hive_partitioning": False}
    # It would also drop a header that does not fit the rows' decimal commas, or one damaged row.
    marks = set(chain(*cell.findall(line))) - {""}
    options |= {"skiprows": header} if line else {}
    options |= {"delimiter": min(marks)} if len(marks) == 1 else {}
    read = partial(connection.read_csv, glob.escape(str(path.resolve())))
    try:
        return read(all_varchar=True, **options)
    except duckdb.InvalidInputException:
        if "delimiter" not in options:
            raise
        # Only when it is told the columns does it name the line that does not fit them.
        names = next(csv.reader([line], delimiter=options["delimiter"]))
        told = dict.fromkeys(map(str, range(len(names))), "VARCHAR")
        read(auto_detect=False, columns=told, escapechar='"', **options).count("*").fetchall()
        raise


def _explained(path: Path, error: Exception) -> str:
    text = str(error)
    if (
        isinstance(error, UnicodeError)
        or "unicode" in text.lower()
        or "encod" in text.partition("Possible")[0]
    ):
        return f"{path} has another encoding; name it with --encoding, such as cp1252 or utf-16"
    return (
        f"cannot process {path}: {text.partition('Possible')[0].partition('The search space')[0]}"
    )
