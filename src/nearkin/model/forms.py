"""Checking that JSON data has a stated form.

A form is one of these:

- `str`, `bool`, `dict` or `list`, for any value of that type, or None for null;
- a `Range` of numbers, or a set of texts;
- a tuple of forms, of which one must fit;
- a list of one form, which every item must have;
- a dict of forms by key. A key that ends in "?" may be absent, "*" stands for every key, and keys
  that it does not name are let through.
"""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Range:
    """The numbers from `least` to `most`, both included."""

    least: float
    most: float
    whole: bool = False


def require(holds: Any, fault: str) -> None:
    """Raise a ValueError that names the `fault`, unless a condition holds."""
    if not holds:
        raise ValueError(fault)


def check_form(value: Any, form: Any) -> None:
    """Raise a ValueError that names the first part of `value` that does not fit."""
    if (path := _misfit(value, form)) is not None:
        raise ValueError(f"its manifest has no valid {path.lstrip('.')[:200] or 'contents'}")


def _misfit(value: Any, form: Any) -> str | None:
    """Give the path to a part that does not fit, if there is one."""
    if isinstance(form, type):
        fits = type(value) is form
    elif form is None:
        fits = value is None
    elif isinstance(form, Range):
        number = type(value) is int or (type(value) is float and not form.whole)
        fits = number and form.least <= value <= form.most
    elif isinstance(form, set):
        fits = type(value) is str and value in form
    elif isinstance(form, tuple):
        if value is None and None in form:
            return None
        paths = [_misfit(value, each) for each in form]
        return None if None in paths else max(filter(None, paths), key=len, default="")
    elif isinstance(form, list):
        return _misfit_item(value, form[0]) if type(value) is list else ""
    else:
        return _misfit_entry(value, form) if type(value) is dict else ""
    return None if fits else ""


def _misfit_item(items: list[Any], form: Any) -> str | None:
    if isinstance(form, type) and set(map(type, items)) <= {form}:  # a vocabulary may be long
        return None
    for place, item in enumerate(items):
        if (path := _misfit(item, form)) is not None:
            return f"[{place}]{path}"
    return None


def _misfit_entry(entries: dict[str, Any], forms: dict[str, Any]) -> str | None:
    for stated, form in forms.items():
        key = stated.removesuffix("?")
        if key in entries and key != "*":
            value = entries[key]
            # A table may have thousands of columns, so the usual case takes no call.
            if type(value) is not form and (path := _misfit(value, form)) is not None:
                return f".{key}{path}"
        elif key == "*":
            for key, value in entries.items():
                if (path := _misfit(value, form)) is not None:
                    return f".{key}{path}"
        elif key == stated:
            return f".{key}"
    return None
