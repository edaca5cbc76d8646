"""The message for a dependency that only an extra installs."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        message = f'this needs {error.name}; in the sgfit folder, run: pip install ".[{extra}]"'
        raise ModuleNotFoundError(message, name=error.name) from None
