"""Opens CSV, TSV, gzip and Parquet files with DuckDB, as tables of typed columns."""

import codecs
import glob
import gzip
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import duckdb

from sgfit.cli.spelling import Spelling, quoted, target_kind, typed_columns

BATCH_VALUES = 1 << 22
EDITED = 1 << 25
"""Bytes of the largest file that someone may have edited by hand."""
TITLE_LINES = 100
SETTINGS: Any = {"autoinstall_known_extensions": False, "TimeZone": "UTC"}


@dataclass(frozen=True)
class File:
    path: Path
    relation: duckdb.DuckDBPyRelation
    is_text: bool
    spelling: Spelling

    @property
    def columns(self) -> list[str]:
        return self.relation.columns

    def require(self, names: Sequence[str]) -> None:
        if lacking := [name for name in names if name not in self.columns]:
            raise ValueError(f"{self.path} has no column {lacking}; it has {self.columns[:50]}")

    def target_kind(self, name: str) -> str:
        if self.is_text:
            return target_kind(self.relation, name)
        own = str(self.relation.types[self.columns.index(name)])
        return "label" if own.startswith(("VARCHAR", "BOOLEAN", "ENUM")) else "number"

    def select(
        self, kinds: Mapping[str, str | None], more: Sequence[str] = ()
    ) -> duckdb.DuckDBPyRelation:
        """Columns of these kinds, or of what they seem if None; then others as they are."""
        self.require([*kinds, *more])
        types = dict(zip(self.columns, map(str, self.relation.types), strict=True))
        text = {
            name: kind for name, kind in kinds.items() if types[name] == "VARCHAR" and self.is_text
        }
        typed = typed_columns(self.relation, text, self.spelling)
        for name in kinds:
            if types[name].startswith(("DECIMAL", "HUGEINT")):
                typed[name] = f"{quoted(name)}::DOUBLE"
        columns = [f"{typed.get(name, quoted(name))} AS {quoted(name)}" for name in kinds]
        columns += [f"{quoted(name)} AS sgfit_kept_{k}" for k, name in enumerate(more)]
        return self.relation.project(", ".join(columns))


def batches(relation: duckdb.DuckDBPyRelation) -> Iterator[Any]:
    """Arrow tables, in the file's order."""
    import pyarrow

    for batch in relation.to_arrow_reader(max(BATCH_VALUES // len(relation.columns), 8192)):
        yield pyarrow.Table.from_batches([batch])


@contextmanager
def opened(path: Path, encoding: str, spelling: Spelling, named: str) -> Iterator[File]:
    """`named` is a column that the header should have."""
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    if not path.is_dir() and not path.stat().st_size:
        raise ValueError(f"{path} is empty, or is a pipe, which cannot be read more than once")
    with tempfile.TemporaryDirectory() as scratch, duckdb.connect() as connection:
        connection.execute("SET temp_directory = ?", [scratch])
        connection.execute("SET enable_progress_bar = false")
        for name, value in SETTINGS.items():
            connection.execute(f"SET {name} = ?", [value])
        try:
            if path.is_dir() or path.suffix.lower() in (".parquet", ".pq"):
                pattern = glob.escape(str(path.resolve())) + (
                    "/**/*.parquet" if path.is_dir() else ""
                )
                yield File(
                    path,
                    connection.read_parquet(
                        pattern, union_by_name=True, hive_partitioning=path.is_dir()
                    ),
                    False,
                    spelling,
                )
            else:
                yield File(
                    path,
                    _text(connection, _plain(path, encoding, Path(scratch)), named),
                    True,
                    spelling,
                )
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
    """All as text, from the header on, without the rows and columns that hold only separators."""
    cell = re.compile(rf'(^|[,;|\t])[" ]*{re.escape(named)}[" ]*([,;|\t]|$)')
    with _lines(path, "utf-8-sig") as lines:
        header = next(
            (k for k, line in enumerate(islice(lines, TITLE_LINES)) if cell.search(line)), 0
        )
    # Left to guess, DuckDB takes a row that starts with #N/A for a comment.
    options: Any = {"header": True, "comment": "", "quotechar": '"', "hive_partitioning": False}
    options |= {"skiprows": header} if header else {}
    relation = connection.read_csv(glob.escape(str(path.resolve())), all_varchar=True, **options)
    filled = {name: f"trim({quoted(name)}) <> ''" for name in relation.columns}
    unnamed = [name for name in filled if re.fullmatch(r"column\d+", name)]
    empty = {name for name in unnamed if not relation.filter(filled[name]).limit(1).fetchall()}
    kept = ", ".join(quoted(name) for name in filled if name not in empty)
    return relation.filter(" OR ".join(filled.values())).project(kept)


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
