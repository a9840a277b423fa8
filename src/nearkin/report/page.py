"""Gathering what the page shows, and writing it."""

import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from nearkin import __version__
from nearkin.features.literal import literal
from nearkin.features.options import counted
from nearkin.model.atomic import replacing
from nearkin.model.explanation_view import shortened
from nearkin.model.outcomes import Outcomes, held_out_outcomes
from nearkin.model.table import TableModel
from nearkin.report import map_plot, model_plots, outcome_plots, rows, verdict, wording
from nearkin.report.findings import Findings, other_findings, suspects_text
from nearkin.report.misspellings import misspelling_notes
from nearkin.report.mistakes import Mistakes
from nearkin.report.svg import draw

_MOST_LINES = 300  # of a table of columns or classes


def write_training_page(path: Path, source: str, findings: Findings) -> None:
    """Write the page of ``fit`` or ``audit``, on the table in the file `source`."""
    model, audit, bayes = findings.model, findings.audit, findings.bayes
    result, count = model.report["validation"], len(model.row_numbers)
    notes = [*wording.cautions(model.report, count).values(), *misspelling_notes(model)]
    if skipped := model.report["skipped_rows"]:
        notes.append(f"Skipped {counted(skipped, 'row')} with no target.")
    suspects = [] if audit is None else audit.suspects["row"].to_list()
    mistakes = Mistakes(model)
    if audit is None:
        mistakes.add_held_out()
    page = {
        "examples": mistakes,
        "kind": "Model" if audit is None else "Audit",
        "rows": count,
        "headline": verdict.headline(result, _target(model), "rows that it has not seen"),
        "verdict": [
            verdict.against_guessing(result),
            verdict.room_to_improve(findings),
            "" if audit is None else suspects_text(findings, audit),
            verdict.gain_from_abstaining(result),
        ],
        "notes": notes,
        "scored": wording.validation_text(result, count),
        "bayes": bayes and {"bounds": bayes, "plot": draw(model_plots.learning_curve, bayes)},
        "map": {
            "plot": draw(map_plot.data_map, model, mark=suspects),
            "sample": map_plot.MOST_ROWS if count > map_plot.MOST_ROWS else 0,
            "marked": min(len(suspects), map_plot.MOST_MARKED),
        },
        "audit": audit
        and {
            "suspects": len(suspects),
            "heads": rows.shown_columns(model),
            "cases": rows.cases(findings, audit),
            "others": other_findings(audit),
        },
    }
    _write(path, source, model, page | _scores(result, held_out_outcomes(model)))


def write_evaluation_page(
    path: Path,
    source: str,
    model: TableModel,
    result: dict[str, Any],
    outcomes: Outcomes,
    mistakes: Mistakes,
) -> None:
    """Write the page of ``evaluate``, from what `evaluate_rows` gave for the file `source`."""
    count = result["scores"]["rows"]
    headline = verdict.headline(result, _target(model), f"these {counted(count, 'row')}")
    if wording.mostly_training_rows(result):
        headline += " But most of them equal rows that it was trained on."
    page = {
        "examples": mistakes,
        "kind": "Evaluation",
        "rows": count,
        "headline": headline,
        "verdict": [verdict.against_guessing(result), verdict.gain_from_abstaining(result)],
        "notes": wording.evaluation_notes(result),
        "scored": f"Scored on {counted(count, 'row')}",
        **dict.fromkeys(("bayes", "map", "audit")),
    }
    _write(path, source, model, page | _scores(result, outcomes))


def _target(model: TableModel) -> str:
    return shortened(model.target.name)


def _scores(result: dict[str, Any], outcomes: Outcomes) -> dict[str, Any]:
    scores, classes = result["scores"], None
    if outcomes.labels:
        largest = sorted(scores["classes"], key=lambda each: -each["rows"])[:_MOST_LINES]
        classes = {
            "count": len(outcomes.labels),
            "merged": len(outcomes.labels) > outcome_plots.MOST_CLASSES,
            "lines": [wording.CLASS_HEADS, *map(wording.class_line, largest)],
            "confusions": wording.commonest_confusions(scores),
        }
    return {
        "facts": wording.score_facts(result),
        "classes": classes,
        "mistakes": draw(outcome_plots.confusion if classes else outcome_plots.residuals, outcomes),
        "abstention": draw(outcome_plots.abstention, outcomes),
        "abstaining": wording.abstaining_lines(result),
    }


def _tuning(model: TableModel) -> dict[str, Any] | None:
    """Give what fitting found. An estimator that was saved from Python may not have been tuned."""
    if not model.report:
        return None
    shares = model.report["importances"]
    columns = [column for column in model.schema.columns if column is not model.target]
    unused = len(columns) - len(shares)
    # What was left out matters most, then what counts most.
    columns.sort(key=lambda column: -shares.get(column.name, 2))
    return {
        "columns": [(column, shares.get(column.name)) for column in columns[:_MOST_LINES]],
        "used": len(shares),
        "unused": unused,
        "importance": len(shares) > 1 and draw(model_plots.importance, model),
        "curve": len(model.report["error_by_k"]) > 1 and draw(model_plots.error_by_k, model),
    }


def _with_options(text: str) -> Markup:
    """Set the options that a sentence names as code, which no line break splits."""
    return Markup(re.sub(r"(?<= )--[a-z-]+", r"<code>\g<0></code>", escape(literal(text))))


def _write(path: Path, source: str, model: TableModel, page: dict[str, Any]) -> None:
    environment = Environment(
        loader=PackageLoader("nearkin.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if hasattr(value, "__html__") else literal(value),
    )
    environment.filters |= {"counted": counted, "short": shortened, "with_options": _with_options}
    environment.filters["file_name"] = lambda path: Path(path).name
    rule, learned = model.rule, model.is_supervised
    settings = {"k": rule.n_neighbors, "weights": rule.weights, "degree": rule.degree}
    text = environment.get_template("page.html").render(
        page,
        source="standard input" if source == "-" else Path(source).name,
        target=_target(model),
        tuning=_tuning(model),
        learned=learned,
        settings=wording.settings_text(
            settings
            | {"metric": model.metric, "learned_metric": learned, "recall": model.recall}
            | model.metric_params
        ),
        version=__version__,
    )
    with replacing(path) as scratch:
        scratch.write_text(text, "utf-8", "backslashreplace")  # a file's name need not be Unicode
