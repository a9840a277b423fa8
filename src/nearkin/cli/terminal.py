"""Writing to the terminal so that a user's text is never taken for markup or control codes."""

import codecs
import io
import json
import sys
from typing import Any

from rich.console import Console
from rich.file_proxy import FileProxy
from rich.text import Text

from nearkin.features.literal import literal


def plain(value: object, style: str = "") -> Text:
    """Return a value as literal text, with control characters spelt out."""
    return Text(literal(value), style)


def console(stderr: bool = False) -> Console:
    """Return a console. Only a terminal has its lines wrapped."""
    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        # An ASCII locale is one that nobody chose, and no locale may stop a report.
        unset = codecs.lookup(stream.encoding).name == "ascii"
        stream.reconfigure(encoding="utf-8" if unset else None, errors="backslashreplace")
    return Console(stderr=stderr, highlight=False, width=None if stream.isatty() else 10_000)


def tell(message: str, heading: str = "") -> None:
    """Write a message on standard error."""
    prefix = Text(f"{heading}: " if heading else "", "bold red" if heading == "Error" else "yellow")
    text = Text.assemble(prefix, plain(message))
    if isinstance(sys.stderr, FileProxy):  # a progress bar is up, and this prints above it
        print(text.plain, file=sys.stderr)
    else:
        console(stderr=True).print(text)


def print_json(data: Any) -> None:
    """Write data on standard output, for scripts."""
    print(json.dumps(data, indent=2), flush=True)
