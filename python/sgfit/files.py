"""Writing a file so that a failure leaves the old one whole, and no partial one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def check_writable(path: Path) -> None:
    if path.is_dir() or not path.resolve().parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: it is a folder, or its folder is missing")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path to write to, which becomes `path` if nothing is raised."""
    target = Path(path)
    if target.exists() and not target.is_file() and not target.is_dir():
        yield target  # a device or a pipe, which cannot be replaced
        return
    target = target.resolve()
    check_writable(target)
    temporary = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
