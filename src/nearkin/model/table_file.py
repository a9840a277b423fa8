"""A table model as the manifest and arrays of a model file."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from nearkin.features.codings import CategoryCoding, RankCoding, StepCoding
from nearkin.features.columns import UNUSED, Schema, Values
from nearkin.features.encoder import Encoder
from nearkin.model.blocks import MODEST, Blocks
from nearkin.model.column_file import pack_column, pack_ids, unpack_column, unpack_ids
from nearkin.model.container import Arrays, Manifest, ModelFile, narrowed
from nearkin.model.encoder_file import pack_encoder, unpack_codings
from nearkin.model.forms import require
from nearkin.model.roster import Roster

# Describing a model needs only its manifest, and should not wait for the compiler's import. So
# whatever leads to Numba is imported where it is used.
if TYPE_CHECKING:
    from nearkin.features.metric import LearnedMetric
    from nearkin.model.table import TableModel

KIND = "TableModel"
_CURVES = 7  # that turn a share into odds


def pack_table(model: "TableModel", prefix: str = "") -> tuple[Manifest, Arrays]:
    """Return what a model file holds of a table model. Its arrays' names start with `prefix`."""
    from nearkin.model.calibration_file import pack_calibration, pack_evidence

    held_out, arrays = pack_calibration(model.held_out)
    codings, coding_arrays = pack_encoder(model.encoder, "encoder.")
    manifest = {
        "kind": KIND,
        "task": "classification" if model.target.vocabulary else "regression",
        "rows": len(model.values[model.target.name]),
        "metric": model.metric,
        "rule": {name: value for name, value in asdict(model.rule).items() if name != "radius"},
        "recall": model.recall,
        "label_type": model.label_type,
        "schema": model.schema.to_dict(),
        "encoder": codings,
        "report": model.report,
        "class_weight": model.class_weight,
        "supervised": model.is_supervised,
        "effects": list(model.learned.effects) if model.learned else None,
        "held_out": held_out,
        "bounds": {"limits": model.bounds.limits, "most_blank": model.bounds.most_blank},
        "curve_weights": model.curve_weights.tolist(),
    }
    if model.metric_params:
        manifest["metric_params"] = model.metric_params
    arrays |= pack_evidence(model.out_of_fold, "out_of_fold.")
    arrays["row_numbers"] = narrowed(model.row_numbers)
    if model.groups is not None:
        manifest["grouped"], arrays["groups"] = True, narrowed(model.groups)
    if model.group_keys is not None:
        manifest["group_keys"], arrays["group_keys"] = True, model.group_keys
    if "changes" in model.report:
        arrays |= model.roster.pack("")
    if model.ids is not None:
        arrays["ids"] = pack_ids(model.ids)
    arrays |= coding_arrays
    for position, column in enumerate(model.schema.columns):
        if column.kind != UNUSED:
            arrays |= pack_column(model.values[column.name], f"column.{position}")
    if learned := model.learned:
        tables = {"knots": learned.knots, **learned.tables._asdict()}
        tables |= {f"effect.{n}": table for n, table in enumerate(learned.effects.values())}
        arrays |= {f"learned.{name}": table for name, table in tables.items()}
    return manifest, {prefix + name: array for name, array in arrays.items()}


def unpack_table(
    file: ModelFile, manifest: Manifest | None = None, prefix: str = ""
) -> "TableModel":
    """Rebuild a table model."""
    from nearkin.features.bounds import Bounds
    from nearkin.model.choices import Choices
    from nearkin.model.table import TableModel
    from nearkin.predict.rule import Rule

    manifest, blocks = manifest or file.manifest, file.blocks.under(prefix)
    with file.unpacking():
        schema, rows = Schema.from_dict(manifest["schema"]), manifest["rows"]
        values = {
            c.name: unpack_column(blocks.under(f"column.{n}"), c, rows, c.name == schema.target)
            for n, c in enumerate(schema.columns)
            if c.kind != UNUSED
        }
        encoder = _unpack_encoder(manifest, blocks, schema, values)
        params, recall = manifest.get("metric_params", {}), manifest.get("recall")
        Choices(metric=manifest["metric"], metric_params=params, recall=recall)  # checks them
        model = TableModel(
            schema,
            encoder,
            values,
            Rule(**manifest["rule"], radius=None),
            manifest["metric"],
            manifest["label_type"],
            manifest["report"],
            _unpack_learned(manifest["effects"], blocks.under("learned."), encoder.others),
            manifest["class_weight"],
            metric_params=params,
            recall=recall,
        )
        _unpack_identities(model, manifest, blocks)
        _unpack_confidence(model, manifest, blocks)
        model.bounds = Bounds(importances=model.report["importances"], **manifest["bounds"])
    return model


def _unpack_encoder(manifest: Manifest, blocks: Blocks, schema: Schema, values: Values) -> Encoder:
    from nearkin.features.series import SeriesEncoder

    columns = {column.name: column for column in schema.columns}
    series = manifest["metric"] == "dtw"
    codings = unpack_codings(manifest["encoder"], blocks.under("encoder."), columns)
    fits = all(isinstance(coding, StepCoding) == series for coding in codings.values())
    require(fits and not (series and manifest["effects"] is not None), "its metric is another's")
    require(not any(isinstance(c, RankCoding) for c in codings.values()), "a coding is another's")
    encoder = SeriesEncoder(codings) if series else Encoder(codings)
    for name, coding in encoder.vectors.extracted.items():
        fits = len(coding.axes) == values[name].features.shape[1]
        require(fits, f"its coding of {name!r} does not suit that column")
    return encoder


def _unpack_learned(
    names: list[str] | None, blocks: Blocks, encoder: Encoder
) -> "LearnedMetric | None":
    from nearkin.features.metric import LearnedMetric
    from nearkin.kernels.warp import KNOTS, SHARED, Tables

    if names is None:
        return None
    named, effects = set(names), {}
    require(names == [n for n in encoder.codings if n in named], "its effects are out of order")
    for number, name in enumerate(names):
        if not isinstance(coding := encoder.codings[name], CategoryCoding):
            raise ValueError(f"it has effects for {name!r}, which is no category")
        shape = coding.n_categories + 2, None
        effects[name] = blocks.read(f"effect.{number}", np.float32, shape, MODEST)
    inputs = encoder.width + sum(table.shape[1] for table in effects.values())
    knots = blocks.read("knots", np.float32, (inputs, KNOTS), (MODEST[0], np.inf))
    rising = (knots[:, 1:] > knots[:, :-1]) | np.isinf(knots[:, 1:])
    require(rising.all() and np.isfinite(knots[:, :2]).all(), "its knots do not rise")
    own = blocks.read("own", np.float32, (inputs, KNOTS), MODEST)
    shared = blocks.read("shared", np.float32, (inputs, KNOTS, SHARED), MODEST)
    return LearnedMetric(effects, knots, Tables(own, shared))


def _unpack_identities(model: "TableModel", manifest: Manifest, blocks: Blocks) -> None:
    """Give a model its rows' numbers, ids and groups."""
    rows = manifest["rows"]
    model.row_numbers = blocks.read("row_numbers", np.intp, (rows,), (0, 2**53))
    if "changes" in model.report:
        model.roster = unpack_roster(blocks)
        require(model.roster.positions(model.row_numbers).min() >= 0, "it has a removed row")
    # Rows that were skipped, unreadable or reduced away leave gaps among the numbers.
    gaps = model.report.keys() & {"changes", "reduced", "skipped_rows"}
    if not gaps and all(column.kind != "image" for column in model.schema.features):
        require(len(model.roster) == rows, "it does not have one number for each row")
    if (name := model.schema.identifier) is not None:
        model.ids = unpack_ids(blocks, rows).alias(name)
    most = model.roster.arrived
    if manifest.get("group_keys"):
        model.group_keys = blocks.read("group_keys", np.int64, (None,))
        most = len(model.group_keys) - 1
    if manifest.get("grouped"):
        model.groups = blocks.read("groups", np.intp, (rows,), (0, most))


def unpack_roster(blocks: Blocks) -> Roster:
    """Read what `Roster.pack` gave."""
    runs = blocks.read("roster", np.int64, (None, 2), (0, 2**53))
    require(len(runs) and (np.diff(runs.ravel()) >= 0).all(), "its roster is out of order")
    return Roster(*runs.T)


def _unpack_confidence(model: "TableModel", manifest: Manifest, blocks: Blocks) -> None:
    from nearkin.model.calibration_file import unpack_calibration, unpack_evidence

    targets, n_classes = model.values[model.target.name], model.n_classes
    model.held_out = unpack_calibration(manifest["held_out"], blocks, targets, n_classes)
    rows = model.held_out.rows
    require("reduced" in model.report or rows.min() >= 0, "it lacks its held-out rows")
    model.out_of_fold = unpack_evidence(blocks.under("out_of_fold."), len(rows), n_classes)
    model.curve_weights = np.array(manifest["curve_weights"], np.float64)
    fits = not n_classes or model.curve_weights.shape in ((1, _CURVES), (2, _CURVES))
    require(fits, "its curve_weights have the wrong shape")
