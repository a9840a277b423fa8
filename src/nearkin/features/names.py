"""Finding columns by name, however the name was typed."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

from nearkin.features.cells import tidy
from nearkin.features.options import TableError, listed


def name_key(name: str) -> str:
    """Return what is left of a name without its letter case and word separators."""
    return re.sub(r"[\s_]|(?<=\D)[.-]", "", tidy(name).casefold())


def numbered_name(position: int) -> str:
    """Name the column at a 0-based position that has no name of its own."""
    return f"column_{position + 1}"


def distinct_names(header: Iterable[str | None]) -> list[str]:
    """Return the names trimmed, with blank ones numbered and repeats told apart.

    One that Polars would take for a pattern gets a final underscore, which matching ignores.
    """
    names: dict[str, None] = {}
    for position, cell in enumerate(header):
        name = (cell or "").strip() or numbered_name(position)
        name += "_" * is_pattern(name)
        while name in names:
            name = f"{name}_{position + 1}"
        names[name] = None
    return list(names)


def match_names(wanted: Iterable[str], present: Sequence[str]) -> dict[str, str]:
    """Map each wanted name to the present name that equals it, or alone resembles it."""
    wanted, exact = list(wanted), set(present)
    found = {name: name for name in wanted if name in exact}
    if len(found) < len(wanted):
        spare = defaultdict(list)
        for name in exact - found.keys():
            spare[name_key(name)].append(name)
        for name in wanted:
            if name not in found and len(spare[name_key(name)]) == 1:
                found[name] = spare[name_key(name)].pop()
    return found


def find_column(wanted: str, present: Sequence[str]) -> str:
    """Return the column that a user means by a name, or by a number counted from 1."""
    if found := match_names([wanted], present):
        return found[wanted]
    if re.fullmatch(r"-?[0-9]+", wanted) and 1 <= abs(number := int(wanted)) <= len(present):
        return present[number - 1 if number > 0 else number]
    advice = suggestion(wanted, present) or f" The columns are {listed(present, 30)}."
    raise TableError(f"There is no column {wanted!r}.{advice}")


def suggestion(wanted: str, present: Iterable[str]) -> str:
    """Return a sentence that offers the closest name, or nothing if none is close."""
    by_key = {name_key(name): name for name in present}
    close = get_close_matches(name_key(wanted), by_key, n=1, cutoff=0.7)
    return f" Did you mean {by_key[close[0]]!r}?" if close else ""


def free_names(names: Sequence[str], taken: Collection[str]) -> dict[str, str]:
    """Map each of the user's `names` that one of our columns has `taken` to another."""
    renamed = {}
    for name in set(names).intersection(taken):
        renamed[name] = f"input_{name}"
        while renamed[name] in names:
            renamed[name] = f"input_{renamed[name]}"
    return renamed


def is_pattern(name: str) -> bool:
    """Tell whether Polars would take a name for a pattern of other columns."""
    return name == "*" or (name.startswith("^") and name.endswith("$"))


def check_names(names: Iterable[str]) -> None:
    """Refuse the names that are patterns, where `distinct_names` has not changed them."""
    for name in filter(is_pattern, names):
        raise TableError(f"A column cannot be named {name!r}, which is a pattern. Rename it.")
