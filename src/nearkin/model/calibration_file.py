"""Held-out evidence as part of a model file."""

import numpy as np

from nearkin.model.blocks import FINITE, Blocks
from nearkin.model.container import Arrays, Manifest, narrowed
from nearkin.model.forms import require
from nearkin.predict.calibration import Calibration
from nearkin.predict.evidence import Evidence

_SHARES = (0, 1 + 1e-6)


def pack_evidence(evidence: Evidence, prefix: str) -> Arrays:
    """Return the arrays, each in the smallest type that holds it exactly."""
    return {prefix + name: narrowed(array) for name, array in evidence._asdict().items()}


def unpack_evidence(blocks: Blocks, count: int, n_classes: int) -> Evidence:
    """Read what `pack_evidence` gave for `count` rows. A regression has no classes."""
    queries = blocks.read("vote_queries", np.int32, (None,), (0, count - 1))
    kind, answers = (np.intp, (0, n_classes - 1)) if n_classes else (np.float64, FINITE)
    return Evidence(
        blocks.read("predicted", kind, (count,), answers),
        blocks.read("firmness", np.float64, (count,), _SHARES if n_classes else (0, FINITE[1])),
        blocks.read("nearest", np.float64, (count,), (0, np.inf)),
        blocks.read("strange", bool, (count,)),
        blocks.read("agreement", np.float64, (count, None), (0, FINITE[1])),
        queries,
        blocks.read("vote_classes", np.int32, queries.shape, (0, n_classes - 1)),
        blocks.read("vote_shares", np.float64, queries.shape, _SHARES),
    )


def pack_calibration(calibration: Calibration) -> tuple[Manifest, Arrays]:
    """Return what a model file holds of a calibration. It omits true values that the model has."""
    arrays = pack_evidence(calibration.evidence, "held_out.")
    arrays["held_out.rows"] = narrowed(calibration.rows)
    if (calibration.rows < 0).any():
        arrays["held_out.truth"] = narrowed(calibration.truth)
    return {"reach": calibration.reach, "independence": calibration.independence}, arrays


def unpack_calibration(
    stored: Manifest, blocks: Blocks, targets: np.ndarray, n_classes: int
) -> Calibration:
    """Read what `pack_calibration` gave. `targets` has every training row's code or number."""
    blocks = blocks.under("held_out.")
    rows = blocks.read("rows", np.intp, (None,), (-1, len(targets) - 1))
    require(len(rows) and targets.ndim == 1, "it has no held-out rows of one target")
    truth = targets[rows]
    if (rows < 0).any():
        within = (0, n_classes - 1) if n_classes else FINITE
        truth = blocks.read("truth", targets.dtype, rows.shape, within)
    return Calibration(rows, unpack_evidence(blocks, len(rows), n_classes), truth, **stored)
