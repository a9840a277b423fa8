"""The words and numbers that the terminal and the page share. It imports nothing slow."""

import math
from typing import Any

from nearkin.features.options import counted, listed
from nearkin.model.scores import many_repeats

CLASS_HEADS = ("Class", "Rows", "Precision", "Recall", "F1")
_CONFUSIONS = 10


def number_format(size: float) -> str:
    """Return a format that shows about four digits of numbers of this size."""
    if not 1e-6 < size < 1e15:
        return ".4g"
    return f",.{max(0, 3 - math.floor(math.log10(size)))}f"


def score_format(result: dict[str, Any]) -> str:
    """Return the format of a result's accuracies, or of its errors in the target's units."""
    scores = result["scores"]
    return number_format(scores["rmse"] or result["baseline"] or 1) if "rmse" in scores else ".1%"


def settings_text(settings: dict[str, Any]) -> str:
    """Say how a model finds and weighs its neighbours."""
    distance = f"{'learned ' * settings['learned_metric']}{settings['metric']} distance"
    if "window" in settings:
        distance += f" with a {100 * settings['window']:g}% window"
    if "channels" in settings:
        distance += f" over {settings['channels']} channels"
    smoother = ", local linear fit" * settings["degree"]
    recall = f", recall {100 * settings['recall']:g}%" if settings.get("recall") else ""
    return f"k = {settings['k']}, {distance}, {settings['weights']} weights{smoother}{recall}"


def search_text(search: dict[str, Any]) -> str:
    """Say how many of the true neighbours an approximate search was asked for, and found."""
    if search["index"] != "nearby":
        return f"exact, despite --recall: {search['reason'].rpartition(': ')[2]}"
    return (
        f"approximate, for a recall of {100 * search['asked_recall']:g}%. On a sample it found "
        f"{search['recall']:.1%} ± {search['recall_error']:.1%} of the true neighbours, and "
        f"scanned {search['screened']:.1%} of the rows"
    )


def validation_text(validation: dict[str, Any], rows: int) -> str:
    """Say which of a model's `rows` were scored, and how."""
    scored, text = validation["scores"]["rows"], f"Cross-validated in {validation['folds']} folds"
    if validation["group"] is not None:
        text += f", grouped by {validation['group']}"
    if scored < rows:
        sample = f"a sample of {scored:,} held-out rows"
        text = f"Scored on {sample}" if validation["folds"] == 1 else f"{text}, on {sample}"
    return text


def cautions(report: dict[str, Any], rows: int) -> dict[str, str]:
    """Give the reasons, by heading, why a model's cross-validated score may be too good."""
    found = {}
    if giveaways := report["giveaways"]:
        found["Warning"] = (
            f"{listed(giveaways)} alone gives the target away. If that would not be known when "
            "predicting, leave it out with --drop."
        )
    if many_repeats(report["repeated_rows"], rows):
        found["Repeats"] = (
            f"{counted(report['repeated_rows'], 'row')} equal another in every column used. If "
            "they are copies of one record, the score is too high: --group keeps them together."
        )
    return found


def mostly_training_rows(result: dict[str, Any]) -> bool:
    """Tell whether an evaluation was mainly of rows that the model holds."""
    return bool(2 * result["training_rows"] > result["scores"]["rows"])


def evaluation_notes(result: dict[str, Any]) -> list[str]:
    """Say what casts doubt on an evaluation."""
    notes = []
    if result["skipped_rows"]:
        notes.append(f"Skipped {counted(result['skipped_rows'], 'row')} with no target.")
    if unseen := result["unseen_labels"]:
        rows = counted(result["scores"]["classes"][-1]["rows"], "row")
        notes.append(f"The model never saw the labels {listed(unseen)}, so it gets {rows} wrong.")
    if mostly_training_rows(result):
        notes.append(
            f"{result['training_rows']:,} of these rows equal a training row. If they are the same "
            "records, this score is higher than new rows would get."
        )
    return notes


def score_facts(result: dict[str, Any]) -> dict[str, str]:
    """Give the main scores by name, with that of a trivial guess."""
    scores, baseline, form = result["scores"], result["baseline"], score_format(result)
    error = scores["standard_error"]
    if "accuracy" in scores:
        return {
            "Accuracy": f"{scores['accuracy']:{form}} ± {error:{form}}",
            "Baseline": f"{baseline:{form}}, by always guessing the commonest class",
            "Balanced accuracy": f"{scores['balanced_accuracy']:{form}}",
        }
    return {
        "RMSE": f"{scores['rmse']:{form}} ± {error:{form}}",
        "Baseline": f"{baseline:{form}}, the RMSE of always guessing the mean",
        "MAE": f"{scores['mae']:{form}}",
        "R²": "none: the target is constant" if scores["r2"] is None else f"{scores['r2']:.3f}",
    }


def class_line(scores: dict[str, Any]) -> list[str]:
    """Give one class's cells under `CLASS_HEADS`."""
    shares = (scores[key] for key in ("precision", "recall", "f1"))
    texts = ("-" if share is None else f"{share:.1%}" for share in shares)
    return [scores["label"], f"{scores['rows']:,}", *texts]


def commonest_confusions(scores: dict[str, Any]) -> list[tuple[str, int]]:
    """Name the mistakes that were made most often, with their counts."""
    labels = [each["label"] for each in scores["classes"]]
    mistakes = sorted((c for c in scores["confusion"] if c[0] != c[1]), key=lambda cell: -cell[2])
    return [(f"{labels[a]} taken for {labels[p]}", rows) for a, p, rows in mistakes[:_CONFUSIONS]]


def abstaining_lines(result: dict[str, Any]) -> list[list[str]]:
    """Tabulate what each way of abstaining costs and gains. The first line names the columns."""
    measure = "accuracy" if "accuracy" in result["scores"] else "rmse"
    heading = "Accuracy on those" if measure == "accuracy" else "RMSE on those"
    lines = [["Answering only", "Answered", heading, "With predict's option"]]
    for rule in result["abstaining"]:
        count, least, rate = rule["n_neighbors"], rule["min_agree"], rule["max_error"]
        when, option = "familiar rows", ""
        if rate is not None:
            when, option = f"to keep the error under {rate:.0%}", f"--max-error {rate}"
        elif least is not None:
            many = f"all {count}" if least == "all" else f"{least} of {count}"
            when, option = f"when {many} neighbours agree", f"--min-agree {least}"
        unknown = "too few rows to tell" if rule["answered"] else "-"
        score = unknown if rule[measure] is None else f"{rule[measure]:{score_format(result)}}"
        option = option if rule["promised"] else "cannot be promised"
        lines.append([when, f"{rule['answered']:.1%}", score, option])
    return lines
