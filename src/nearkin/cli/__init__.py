"""The command line. It imports NumPy, Polars and Numba only inside the commands that need them."""

import gc
import os
import sys
import threading

_INTERRUPTED, _TERMINATED = 130, 143
_GRACE = 1.0  # seconds


def main() -> None:
    """Run ``nearkin``."""
    # Imports make objects by the hundred thousand and free none. Searching those for cycles,
    # as they arrive and again on the way out, takes a third of a short command's time.
    gc.set_threshold(200_000)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by whatever started the command
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    try:
        from nearkin.cli.app import app

        app(prog_name="nearkin")
    except KeyboardInterrupt:  # before a command has begun
        sys.exit(_INTERRUPTED)
    except SystemExit as end:
        # A signal can land while Numba's lock is held. A thread that waits for that lock never
        # ends, and Python would wait for the thread. The command has already tidied up.
        if end.code in (_INTERRUPTED, _TERMINATED):
            deadline = threading.Timer(_GRACE, os._exit, [end.code])
            deadline.daemon = True
            deadline.start()
        raise
    except OSError as error:  # in printing the help or the version
        from nearkin.cli.errors import tell_system_error

        sys.exit(tell_system_error(error))
    finally:
        gc.freeze()
