"""The bytes of a model file: a header, JSON, an array of floats, and a checksum of them all."""

import hashlib
import json
import math
import os
import struct
from pathlib import Path
from typing import Any

import numpy as np

from sgfit.files import replacing
from sgfit.types import Floats

VERSION = 1
MAGIC = b"sgfit\n"
HEADER = struct.Struct("<6sHQ")
"""The magic, the version, and the length of the JSON."""
CHECKSUM = 32
MOST_BYTES, MOST_JSON = 1 << 32, 1 << 28


def write(path: str | os.PathLike[str], state: dict[str, Any]) -> None:
    """`state` holds JSON's types and arrays of floats."""
    arrays: list[Floats] = []
    offsets = [0]

    def placed(array: Floats) -> dict[str, Any]:
        arrays.append(np.ascontiguousarray(array, "<f8").ravel())
        offsets.append(offsets[-1] + array.size)
        return {"$array": offsets[-2], "shape": array.shape}

    text = json.dumps(state, default=placed, allow_nan=False, separators=(",", ":")).encode()
    _check_size(path, HEADER.size + len(text) + 8 * offsets[-1] + CHECKSUM, len(text))
    checksum = hashlib.sha256()
    with replacing(path) as temporary, temporary.open("wb") as file:
        parts: list[Any] = [HEADER.pack(MAGIC, VERSION, len(text)), text, *arrays]
        for part in parts:
            checksum.update(part)
            file.write(part)
        file.write(checksum.digest())


def read(path: str | os.PathLike[str]) -> Any:
    with Path(path).open("rb") as file:
        header = file.read(HEADER.size)
        if len(header) < HEADER.size or not header.startswith(MAGIC):
            raise ValueError(f"{path} is not an sgfit model, or is truncated")
        _, version, length = HEADER.unpack(header)
        if version > VERSION:
            raise ValueError(
                f"{path} has the format {version}, newer than {VERSION}; upgrade sgfit"
            )
        _check_size(path, os.fstat(file.fileno()).st_size, length)
        rest = memoryview(file.read(MOST_BYTES))
    checksum = hashlib.sha256(header)
    checksum.update(rest[:-CHECKSUM])
    if checksum.digest() != rest[-CHECKSUM:]:
        raise ValueError(f"{path} is truncated or was altered: its checksum does not match")
    numbers, used = np.frombuffer(rest[length:-CHECKSUM], "<f8"), 0

    def resolved(entry: dict[str, Any]) -> Any:
        nonlocal used
        if "$array" not in entry:
            return entry
        # Each value is read once, so a file cannot ask for more memory than its own size.
        start, used = used, used + math.prod(map(int, entry["shape"]))
        if entry["$array"] != start or used < start:
            raise ValueError(f"{path} is damaged: its arrays overlap")
        return numbers[start:used].astype(np.float64).reshape(entry["shape"])

    return json.loads(bytes(rest[:length]), object_hook=resolved)


def _check_size(path: object, size: int, text: int) -> None:
    if size > MOST_BYTES or text > MOST_JSON:
        raise ValueError(
            f"{path} is oversized or altered: it has {size:,} bytes with {text:,} of JSON, and the "
            f"limits are {MOST_BYTES:,} and {MOST_JSON:,}"
        )
