"""The entry point, which turns every expected failure into one line."""

import io
import os
import sys
import warnings

from sgfit.extras import needs


def _say(kind: str, message: object) -> None:
    line = "".join(c if c.isprintable() else " " for c in str(message))
    print(f"{kind}: {' '.join(line.split())}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        try:
            with needs("cli"):
                from sgfit.cli.app import app

                return int(app(arguments, prog_name="sgfit", standalone_mode=False) or 0)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (ValueError, TypeError, LookupError, OSError, ImportError, MemoryError) as error:
            _say("error", str(error) or repr(error))
        except Exception as error:
            # Typer's usage errors have no public base class.
            if not hasattr(error, "format_message"):
                raise
            _say("error", f"{error.format_message()} See sgfit --help.")
            return 2
    return 1
