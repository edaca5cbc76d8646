"""Opens CSV, TSV, gzip and Parquet files with DuckDB, as tables of typed columns."""

import codecs
import glob
import gzip
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from sgfit.cli.spelling import Spelling, quoted, typed_columns

BATCH_VALUES = 1 << 22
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
def opened(path: Path, encoding: str, spelling: Spelling) -> Iterator[File]:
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
                    path, _text(connection, _in_utf8(path, encoding, Path(scratch))), True, spelling
                )
        except (duckdb.Error, OSError, UnicodeError) as error:
            raise ValueError(_explained(path, error)) from error


def _in_utf8(path: Path, encoding: str, scratch: Path) -> Path:
    if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        return path
    copy, opener = scratch / "copy.csv", gzip.open if path.suffix == ".gz" else open
    with (
        opener(path, "rt", encoding=encoding, newline="") as source,
        copy.open("w", encoding="utf-8", newline="") as target,
    ):
        shutil.copyfileobj(source, target)
    return copy


def _text(connection: duckdb.DuckDBPyConnection, path: Path) -> duckdb.DuckDBPyRelation:
    """All as text, and without the rows that hold only separators."""
    # Left to guess, DuckDB takes a row that starts with #N/A for a comment.
    options: Any = {"header": True, "comment": "", "quotechar": '"', "hive_partitioning": False}
    relation = connection.read_csv(glob.escape(str(path.resolve())), all_varchar=True, **options)
    return relation.filter(" OR ".join(f"trim({quoted(name)}) <> ''" for name in relation.columns))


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
