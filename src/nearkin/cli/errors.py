"""Turning a user's mistake into a message and an exit code."""

import logging
import os
import re
import shlex
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

from nearkin.features.options import TableError
from nearkin.search.place import PlaceError

BAD_TABLE, BAD_USAGE, BAD_MODEL, SYSTEM_ERROR, CLOSED_PIPE = 1, 2, 3, 4, 141


class UsageError(Exception):
    """Arguments that cannot go together."""


@contextmanager
def explained() -> Iterator[None]:
    """Run a command with the library's warnings, and any expected error, on standard error."""
    from nearkin.cli.terminal import tell
    from nearkin.model.container import ModelFileError

    class Teller(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            tell(record.getMessage())

    def fail(message: str, code: int) -> typer.Exit:
        tell(message, "Error")
        return typer.Exit(code)

    handler, logger = Teller(logging.WARNING), logging.getLogger("nearkin")
    logger.addHandler(handler)
    shown, warnings.showwarning = warnings.showwarning, lambda text, *_: tell(str(text), "Note")
    # A polite kill unwinds like Ctrl-C, so that no half-written scratch file stays behind.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except TableError as error:
        raise fail(error.message(_as_flag), BAD_TABLE) from None
    except (UsageError, PlaceError) as error:
        raise fail(str(error), BAD_USAGE) from None
    except ModelFileError as error:
        raise fail(str(error), BAD_MODEL) from None
    except ValueError as error:  # how the library refuses data, such as a number too large
        raise fail(str(error), BAD_TABLE) from None
    except OSError as error:
        raise typer.Exit(tell_system_error(error)) from None
    except SystemExit as end:
        if isinstance(end.__context__, BrokenPipeError):  # which Rich takes for a failure
            raise typer.Exit(tell_system_error(end.__context__)) from None
        raise
    except MemoryError:
        raise fail("There is not enough memory for this table.", SYSTEM_ERROR) from None
    finally:
        logger.removeHandler(handler)
        warnings.showwarning = shown
        signal.signal(signal.SIGTERM, previous)


def tell_system_error(error: OSError) -> int:
    """Say what the system refused, and give the exit code."""
    from nearkin.cli.terminal import tell

    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would try again on its way out, and print a traceback
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    if isinstance(error, BrokenPipeError):  # the reader, such as head, has all it wants
        return CLOSED_PIPE
    place = f"{error.filename}: " if error.filename else ""
    tell(f"{place}{error.strerror or error}.", "Error")
    return SYSTEM_ERROR


def _as_flag(option: str, value: Any) -> str:
    flag = option.replace("_", "-")
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    text = str(value[0] if isinstance(value, list) else value)
    return f"--{flag} '{text}'" if re.fullmatch("[.,]", text) else f"--{flag} {shlex.quote(text)}"
