"""Search results as sparse matrices."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config


def check_mode(mode: Any) -> None:
    """Refuse anything but the two kinds of graph."""
    if not isinstance(mode, str) or mode not in ("connectivity", "distance"):
        raise ValueError(
            'Unsupported mode, must be one of "connectivity", or "distance" '
            f'but got "{mode}" instead.'
        )


def as_graph(
    starts: np.ndarray, rows: np.ndarray, distances: np.ndarray, n_columns: int, mode: str
) -> Any:
    """Make a CSR matrix out of a search's own arrays, which it takes over."""
    if mode == "connectivity":
        distances.fill(1)
    # A matrix narrows its indices where it can. Older SciPy's shortest_path takes no others.
    graph = sparse.csr_matrix((distances, rows, starts), shape=(len(starts) - 1, n_columns))
    return sparse.csr_array(graph) if get_config().get("sparse_interface") == "sparray" else graph
