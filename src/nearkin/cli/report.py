"""The account of a fitted table model."""

from typing import Any

from rich.console import Console

from nearkin.cli.layout import fact_list, grid, print_grid
from nearkin.cli.scores import show_scores
from nearkin.cli.terminal import console, plain
from nearkin.features.options import counted, listed
from nearkin.report.wording import (
    cautions,
    number_format,
    search_text,
    settings_text,
    validation_text,
)

_MOST_COLUMNS, _SHOWN_OF_MANY = 100, 30


def describe_table_model(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return what a user needs to know of a table model: the form that ``--json`` prints."""
    schema, rule = manifest["schema"], manifest["rule"]
    columns = [{key: c[key] for key in ("name", "kind", "note")} for c in schema["columns"]]
    target = next(column for column in columns if column["name"] == schema["target"])
    return {
        "kind": manifest["kind"],
        "task": manifest["task"],
        "target": target,
        "rows": manifest["rows"],
        "columns": [column for column in columns if column is not target],
        "settings": {
            "k": rule["n_neighbors"],
            "metric": manifest["metric"],
            **manifest.get("metric_params", {}),
            "learned_metric": manifest.get("supervised", manifest["effects"] is not None),
            "weights": rule["weights"],
            "degree": rule["degree"],
        },
        **manifest["report"],
    }


def show_table_model(model: dict[str, Any]) -> None:
    """Print the columns, the settings and the cross-validated score."""
    out, target, validation = console(), model["target"], model["validation"]
    columns, shares = model["columns"], model["importances"]
    if model["settings"]["metric"] == "dtw":
        columns, shares = _as_one_series(columns)
    listed_columns = len(columns)
    if len(columns) > _MOST_COLUMNS:  # what was left out matters most, then what counts most
        columns = sorted(columns, key=lambda column: -shares.get(column["name"], 1))[
            :_SHOWN_OF_MANY
        ]
    table = grid("Column", "Read as", "Importance", "Notes", justify="left")
    for column in columns:
        unused = column["kind"] == "unused"
        kind = plain("left out", "yellow") if unused else column["kind"]
        share = "" if unused else _bar(shares[column["name"]], max(shares.values()), "4.0%", 5)
        table.add_row(plain(column["name"]), kind, share, plain(column["note"]))
    print_grid(out, table)
    if hidden := listed_columns - len(columns):
        out.print(f"and {counted(hidden, 'more column')}, which --json lists", style="dim")
    out.print("--drop, --keep and --type overrule these choices.\n", style="dim")

    rows, fitted = f"{model['rows']:,}", model["rows"]
    if "reduced" in model:
        fitted = model["reduced"]["from_rows"]
        rows += f", reduced from {fitted:,}"
    if changes := model.get("changes"):
        fitted = model.get("reduced", {}).get("from_rows", changes["fitted_rows"])
        rows += f"; {changes['added']:,} added and {changes['removed']:,} removed since the fit"
    if skipped := model.get("skipped_targets"):
        count = counted(model["skipped_rows"], "row")
        rows += f"; skipped {count} with no target ({listed(skipped, 3)})"
        if model["task"] == "classification" and any(skipped):
            rows += ". --not-missing makes that a class"
    about = f"{target['name']}: {target['note']}"
    if "'NA' is read as a code" in about:
        about += ". --missing NA skips its rows"
    elif " is read as " in about:
        about += ". --match-case keeps letter case apart"
    reason = f" ({model['task_reason']}; --task overrules this)" if "task_reason" in model else ""
    facts = {
        "Target": about,
        "Task": model["task"] + reason,
        "Rows": rows,
        "Settings": settings_text(model["settings"]),
    }
    if "search" in model:
        facts["Search"] = search_text(model["search"])
    if changes and changes["refit_due"]:
        facts["Refit"] = f"due, because {changes['refit_due']}"
    print_grid(out, fact_list(facts | cautions(model, fitted)))

    if len(curve := model["error_by_k"]) > 1:
        _show_curve(out, curve, model)

    out.print()
    show_scores(validation, validation_text(validation, fitted))


def _as_one_series(columns: list[dict[str, Any]]) -> tuple[list[dict[str, Any]], dict[str, float]]:
    """Put one line, and its importance, in the place of all the steps."""
    steps = [column["name"] for column in columns if column["kind"] != "unused"]
    name, note = f"{steps[0]} to {steps[-1]}", f"{counted(len(steps), 'column')}, not scaled"
    unused = [column for column in columns if column["kind"] == "unused"]
    return [*unused, {"name": name, "kind": "series", "note": note}], {name: 1.0}


def _bar(value: float, largest: float, form: str, width: int) -> str:
    return f"{value:{form}} {'#' * round(width * value / (largest or 1))}"


def _show_curve(out: Console, curve: list[dict[str, Any]], model: dict[str, Any]) -> None:
    classes, largest = model["task"] == "classification", max(each["error"] for each in curve)
    form = "5.1%" if classes else number_format(largest)
    what = "Held-out error" if classes else "Held-out RMSE of the neighbours' mean"
    table = grid("k", what, justify="left")
    for each in curve:
        chosen = each["k"] == model["settings"]["k"] and not model["settings"]["degree"]
        table.add_row(str(each["k"]), _bar(each["error"], largest, form, 30) + "  chosen" * chosen)
    out.print()
    print_grid(out, table)
    errors = {each["k"]: each["error"] for each in curve}
    if classes and errors.get(model["settings"]["k"], 0) > min(errors.values()):
        out.print("k is chosen for the best probabilities, not the least error.", style="dim")
