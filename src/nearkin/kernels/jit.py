"""How every kernel is compiled and cached."""

import hashlib
import logging
import os
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core import config, event
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime there is no reference counting, whose atomic updates would make the
# threads fight over the arrays they share. The price is that callers supply all scratch space.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True}

# Numba notices a change to a kernel's own file, but not to a helper in another.
_SOURCES = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
).hexdigest()[:12]


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    function.__qualname__ += f"_{_SOURCES}"
    compiled = njit(nogil=True, **_OPTIONS)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        _cache_in_temporary_folder(compiled)
    return cast(Function, compiled)


def _cache_in_temporary_folder(compiled: Any) -> None:
    usual = config.CACHE_DIR
    try:
        config.CACHE_DIR = str(_private_folder())
        compiled.enable_caching()
    except (OSError, RuntimeError):
        _Notice.cached = False
    finally:
        config.CACHE_DIR = usual


def _private_folder() -> Path:
    """Give a temporary folder that nobody else can fill, since cached code is run unchecked."""
    if not hasattr(os, "geteuid"):  # on Windows, each user has a temporary folder of their own
        return Path(tempfile.gettempdir(), "nearkin")
    folder = Path(tempfile.gettempdir(), f"nearkin-{os.geteuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    own, parent = folder.lstat(), folder.parent.stat()
    replaceable = parent.st_mode & 0o022 and not parent.st_mode & stat.S_ISVTX
    if own.st_uid != os.geteuid() or own.st_mode & 0o022 or folder.is_symlink() or replaceable:
        raise PermissionError(f"{folder} is open to other users.")
    return folder


def inline(function: Function) -> Function:
    """Compile a helper into each kernel that calls it."""
    return cast(Function, _without_literals(njit(forceinline=True, **_HELPER_OPTIONS)(function)))


def subroutine(function: Function) -> Function:
    """Compile a helper that is too long, or too rarely run, to copy into its callers."""
    return cast(Function, _without_literals(njit(**_HELPER_OPTIONS)(function)))


def _without_literals(helper: Any) -> Any:
    """Stop Numba compiling a helper once more for a counter that starts as a literal 0."""
    typed = helper.get_call_template
    helper.get_call_template = lambda kinds, named: typed(tuple(map(types.unliteral, kinds)), named)
    return helper


def by_type(choices: dict[type, Callable[..., Any]]) -> Callable[..., Any]:
    """Make a helper that is chosen at compile time by its first argument's named-tuple class."""

    def chosen(*arguments: Any) -> Any:
        raise TypeError("only compiled code can call this function")

    @overload(chosen, jit_options={"forceinline": True, **_HELPER_OPTIONS}, strict=False)
    def choose(*arguments: Any) -> Callable[..., Any]:
        return choices[arguments[0].instance_class]

    return chosen


class _Notice(event.Listener):
    """Says once why the first call is slow."""

    given, cached = False, True

    def on_start(self, happening: Any) -> None:
        ours = happening.data["dispatcher"].py_func.__module__.startswith(__package__)
        if ours and not self.given:
            self.given = True
            logging.getLogger("nearkin").warning(
                "nearkin is compiling its search for this processor and this kind of data. "
                "That takes a few seconds, %s.",
                "once" if self.cached else "in each run until NUMBA_CACHE_DIR is a writable folder",
            )

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _Notice())
