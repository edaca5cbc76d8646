"""Writes tables of results, whole or not at all."""

import csv
import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from sgfit.files import replacing

PARQUET = (".parquet", ".pq")
FORMULA = r"^[=+\-@\t\r]"
"""How text starts that a spreadsheet would run."""
NUMBER = r"^[-+]?[0-9.,]+([eE][-+]?[0-9]+)?$"


def write(tables: Iterator[Any], path: Path | None) -> None:
    """By the path's ending as Parquet, TSV or CSV; without a path as CSV to standard output."""
    if path is not None and path.suffix.lower() in (".xlsx", ".xls", ".json", ".feather"):
        raise ValueError(f"cannot write {path.suffix}; end the name in .csv, .tsv or .parquet")
    if path is None:
        with tempfile.TemporaryDirectory() as scratch:
            _write(tables, copy := Path(scratch, "out.csv"))
            with copy.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.flush()
    else:
        with replacing(path) as temporary:
            _write(tables, temporary)


def _write(tables: Iterator[Any], path: Path) -> None:
    first = next(tables)
    with ExitStack() as stack:
        if path.suffix.lower() in PARQUET:
            writer = stack.enter_context(pyarrow.parquet.ParquetWriter(path, first.schema))
        else:
            separator, header = "\t" if ".tsv" in path.suffixes[-2:] else ",", io.StringIO()
            names = ["'" + name if re.match(FORMULA, name) else name for name in first.column_names]
            csv.writer(header, delimiter=separator, lineterminator="\n").writerow(names)
            stream = stack.enter_context(pa.output_stream(str(path)))
            stream.write(header.getvalue().encode())
            options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator)
            first, tables = _inert(first), map(_inert, tables)
            writer = stack.enter_context(
                pyarrow.csv.CSVWriter(stream, first.schema, write_options=options)
            )
        for table in chain([first], tables):
            writer.write_table(table)


def _inert(table: Any) -> Any:
    """With an apostrophe before any text that a spreadsheet would take for a formula."""

    def column(values: Any) -> Any:
        if pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type):
            return values
        values = values.cast(pa.string())
        runs = pc.and_not(*(pc.match_substring_regex(values, p) for p in (FORMULA, NUMBER)))
        return pc.if_else(runs, pc.binary_join_element_wise("'", values, ""), values)

    return pa.table([column(values) for values in table.columns], names=table.column_names)
