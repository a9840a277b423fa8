"""Telling a result or a deliberate refusal from an accident."""

import dis
import io
import traceback
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout

import typer

from nearkin.cli.app import app

FAULTS, OUTCOMES = [], Counter()
_COMMAND = typer.main.get_command(app)


def attempt(function, *arguments, **options):
    """Give what a function returns, or None if it fails."""
    try:
        result = function(*arguments, **options)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        _judge(error, (ValueError, TypeError))
        return None
    OUTCOMES["result"] += 1
    return result


def command(line):
    """Run a command, and tell whether it succeeded."""
    out, errors = (io.TextIOWrapper(io.BytesIO(), "utf-8") for _ in range(2))
    try:
        with redirect_stdout(out), redirect_stderr(errors):
            _COMMAND.main(line.split(), "nearkin")
    except SystemExit as end:
        if not end.code:
            OUTCOMES["result"] += 1
            return True
        cause = end
        while isinstance(cause, SystemExit | typer.Exit) and cause.__context__:
            cause = cause.__context__
        _judge(cause, Exception)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        _judge(error, ())
    return False


def _judge(error, allowed):
    """A refusal comes from a raise statement of nearkin's, or of scikit-learn's checks."""
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    frame = last.tb_frame
    raised = dis.opname[frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    ours = frame.f_globals["__name__"].startswith(("nearkin", "sklearn.utils"))
    if isinstance(error, allowed) and raised and ours:
        OUTCOMES["refusal"] += 1
    else:
        FAULTS.append(described(error))


def described(error):
    """Say on one line what failed, and where."""
    places = [f for f in traceback.extract_tb(error.__traceback__) if "nearkin" in f.filename]
    where = " < ".join(f"{f.name}:{f.lineno}" for f in places[:-4:-1])
    return f"{type(error).__name__} in {where}: {str(error)[:150]!r}"


def pick(rng, items):
    """Choose one of a list of anything."""
    return items[rng.integers(len(items))]
