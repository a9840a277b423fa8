"""A large estimator's rows as arrays of a model file, which loading maps."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nearkin.estimators.metric_options import resolve_metric
from nearkin.model.container import Arrays, Manifest, ModelFile, ModelFileError
from nearkin.model.forms import require
from nearkin.model.streaming import Deferred
from nearkin.search import threads
from nearkin.search.changing import is_divisible
from nearkin.search.mapped import Store, mapped_rows, segment_rows
from nearkin.search.paging import Shelf
from nearkin.search.points import Borrowed
from nearkin.search.searcher import Searcher

LARGE_BYTES = 2**29


class RowsInFile(NamedTuple):
    """A segment's place, for other machines that share the disk. See `Searcher.in_file`."""

    path: Path
    name: str
    checksum: str

    def is_here(self) -> bool:
        """Tell whether this machine has the same file at the same path."""
        try:
            return ModelFile(self.path).address(self.name)[1:] == self[1:]
        except (OSError, ModelFileError, KeyError):
            return False

    def read(self) -> np.ndarray:
        """Read the rows."""
        if not self.is_here():
            raise ModelFileError(f"{self.path} has been changed or removed since it was loaded.")
        return ModelFile(self.path).array(self.name)


def is_large(model: Any) -> bool:
    """Tell whether an estimator's rows are to be saved in segments."""
    searcher = model._searcher
    if searcher.is_held:
        return False
    nothing = searcher.rows(np.arange(0))
    if not (isinstance(nothing, np.ndarray) and is_divisible(searcher.metric)) or searcher.recall:
        return False
    if not searcher.metric.same_as(resolve_metric(model.metric, model.p, model.metric_params)):
        return False  # series, whose channels only the shape of X tells
    size = searcher.n_rows * searcher.n_columns * nothing.itemsize
    return searcher.is_mapped or size > LARGE_BYTES


def cut(shape: tuple[int, int], dtype: np.dtype) -> list[slice]:
    """Give the rows of each segment."""
    return threads.slices(shape[0], segment_rows(shape[1], dtype))


def pack_segments(
    shape: tuple[int, int], dtype: np.dtype, read: Callable[[slice], np.ndarray], prefix: str
) -> tuple[Manifest, Arrays]:
    """Return what a model file holds of rows that `read` gives a segment at a time."""
    parts = cut(shape, dtype)
    arrays: Arrays = {
        f"{prefix}X.{n}": Deferred((p.stop - p.start, shape[1]), dtype, partial(read, p))
        for n, p in enumerate(parts)
    }
    segments = {"rows": parts[0].stop, "dtype": dtype.name}
    return {"rows": shape[0], "columns": shape[1], "segments": segments}, arrays


def store_for(model: Any, n_columns: int, dtype: np.dtype, folder: Path | None) -> Store:
    """Gather an estimator's settings for searching mapped rows. Scratch files go in `folder`."""
    metric = resolve_metric(model.metric, model.p, model.metric_params)
    return Store(n_columns, dtype, metric, model.algorithm, model.n_jobs, Shelf(folder))


def unpack_segments(model: Any, file: ModelFile, manifest: Manifest, prefix: str) -> Searcher:
    """Give a searcher of the rows, which maps them unless the file says to read them."""
    columns, dtype = manifest["columns"], np.dtype(manifest["segments"]["dtype"])
    rows, step = manifest["rows"], manifest["segments"]["rows"]
    require(dtype.kind in "biuf" and dtype.isnative, "its rows have the wrong type")
    # One by one, so that a count of rows that the file does not have ends at the first gap.
    mappers = [
        cache(file.mapper(f"{prefix}X.{number}", (min(step, rows - start), columns), dtype))
        for number, start in enumerate(range(0, rows, step))
    ]
    store = store_for(model, columns, dtype, file.folder)
    require(is_divisible(store.metric), "its metric cannot search segments")
    searcher = mapped_rows(threads.slices(rows, step), lambda number: mappers[number](), store)
    if not file.in_memory:
        for number, segment in enumerate(searcher.segments):
            segment.searcher.in_file = RowsInFile(*file.address(f"{prefix}X.{number}"))
        return searcher
    whole = np.concatenate([mapper() for mapper in mappers])
    return searcher.like(whole.view(Borrowed), model.n_jobs)
