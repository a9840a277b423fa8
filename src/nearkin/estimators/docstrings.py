"""Text that the estimators' docstrings share."""

from inspect import cleandoc
from typing import TypeVar

Documented = TypeVar("Documented")

_PARTS = {
    "{weights}": """weights : str or callable, default="uniform"
        "uniform", "distance", "rank", or a kernel whose bandwidth follows the neighbourhood:
        "triangular", "epanechnikov", "tricube", "gaussian" or "exponential".
        "distance" weighs each neighbour by 1 / distance; exact matches then share all the weight.
        A callable maps an array of distances, one row a query, to weights of the same shape. It
        is called on blocks of queries, from any thread.
    distance_ties : {"share", "first"}, default="share"
        With "share", all rows tied at the k-th distance split the remaining places equally, so
        row order never matters. "first" uses exactly the rows that `kneighbors` returns.""",
    "{radius}": """radius : float, default=1.0
        Rows at this distance or nearer are neighbours.
    weights : str or callable, default="uniform"
        "uniform", "distance", or a kernel whose bandwidth is the radius: "triangular",
        "epanechnikov", "tricube", "gaussian" or "exponential".
        "distance" weighs each neighbour by 1 / distance; exact matches then share all the weight.
        A callable maps an object array, with one array of distances a query, to weights in the
        same form. It is called on blocks of queries, from any thread.""",
    "{vote}": """vote_ties : {"first", "nearest"}, default="first"
        Which of the classes with the most votes wins. "first" takes the first in `classes_`, so
        `predict` is the argmax of `predict_proba`. "nearest" takes the one whose neighbours are
        closest, so the classes' names do not matter.
    class_weight : dict or "balanced", optional
        Multiplies each class's votes. "balanced" divides them by the class's total weight in
        training. With several outputs, a list gives one for each.""",
    "{classes}": """classes_ : ndarray, or list of ndarray
        The sorted labels; a list if `outputs_2d_`.
    outputs_2d_ : bool
        Whether y had several columns.""",
    "{mode}": """mode : {"distance", "connectivity"}, default="distance"
        Whether a neighbour's entry is its distance or 1.""",
    "{graph}": """mode : {"connectivity", "distance"}, default="connectivity"
        Whether a neighbour's entry is 1 or its distance.
    metric, p, metric_params
        As for `NearestNeighbors`. If X is an estimator, they must be its own.
    include_self : bool or "auto", default=False
        Whether a row may be its own neighbour. "auto" allows it in a connectivity graph.
    n_jobs : int, optional
        Threads, as for `NearestNeighbors`.""",
    "{search}": """metric : str, callable or DistanceMetric, default="minkowski"
        A name such as "euclidean", "manhattan", "cosine" or "haversine", any other that
        scikit-learn takes, or a function of two rows.
        With "precomputed", X holds each
        row's distances to the training rows; of a sparse X, only the stored entries count.
        "nan_euclidean" lets X hold NaN. "dtw" is dynamic time warping: each row is a series, or X
        has the shape (n_cases, n_channels, n_steps).
    p : float, default=2
        The power for "minkowski", from 0.01: 1 is Manhattan, 2 Euclidean and infinity Chebyshev.
    metric_params : dict, optional
        The metric's own arguments: "p" and the column weights "w" for "minkowski", the variances
        "V" for "seuclidean", the inverse covariance "VI" for "mahalanobis", or a callable's.
        "dtw" takes "window", how far a series may warp, as a fraction of its length.
    algorithm : {"auto", "kd_tree", "brute", "ball_tree"}, default="auto"
        "kd_tree" forces the tree where there can be one, and "brute" rules it out. The others
        leave the choice to the planner. All take every metric, and give the same results.
    leaf_size : int, default=30
        Accepted for compatibility. Leaves always fill the processor's vectors.
    n_jobs : int, optional
        Threads. By default, the cores that the process may use, or its share of them inside a
        parallel joblib loop. -1 is all cores, -2 all but one.
    client : dask.distributed.Client, optional
        Searches on this cluster, with the same results. X may then be a Dask array or DataFrame,
        whose rows stay on the workers.
    device : str or torch.device, optional
        Searches on this GPU, such as "cuda", with the same results. It takes dense rows, under
        Euclidean or cosine distance or one that reduces to them.""",
    "{recall}": """recall : float, optional
        Makes the search for k neighbours approximate: it finds this share of them on average,
        such as 0.95, and scans fewer rows. Distances stay true. `search_report` measures the
        share found. By default the search is exact.""",
    "{sweep}": """n_neighbors : int or sequence of int, default=1 to 30
        The values of k to try. Those above the rows available are passed over.
    weights : str, callable or sequence of them
        The kernels to try. By default "uniform", "distance", "triangular" and "exponential".
    metric : str, callable or sequence of them, default="euclidean"
        The metrics to try. Each costs one search, or one a split. "precomputed" must be alone.
    p, metric_params
        As for `NearestNeighbors`. They go to every metric. The "window" of "dtw" may be a list
        to choose from.
    cv : int, splitter or iterable of splits, optional
        By default, leave-one-out, with the predictions pooled into one score.
    recall : float, optional
        As for `NearestNeighbors`. The sweep's searches are calibrated for the largest k.
    client, device
        As for `NearestNeighbors`.""",
    "{results}": """cv_results_ : dict of ndarray
        As in `GridSearchCV`, with the standard error of each score in "sem_test_score".
    best_params_, best_score_, best_index_, best_estimator_
        As in `GridSearchCV`. Of equal scores, the first wins.
    n_neighbors_, weights_, metric_, window_
        The chosen setting.
    n_features_in_, feature_names_in_
        The columns seen in `fit`.""",
    "{auto}": """n_neighbors : int, optional
        Fixes k.
    weights : str or callable, optional
        Fixes the kernel; see `KNeighborsClassifier`.
    metric : str, optional
        Fixes the distance between the encoded rows, or between their learned points. With "dtw",
        a row's columns are one series: they are not scaled, and no metric is learned.
    metric_params : dict, optional
        The "window" and "channels" of "dtw".
    learn_metric : bool, default=True
        Whether to learn a metric. It is kept only if it beats the plain one on held-out rows.
    n_jobs : int, optional
        Threads for learning and searching, as for `KNeighborsClassifier`.
    recall : float, optional
        Makes the search approximate, as for `KNeighborsClassifier`. The scores allow for that.
    client : dask.distributed.Client, optional
        Searches on this cluster. A Dask X is learned on one of its workers, which keeps it.
    device : str or torch.device, optional
        Searches on this GPU, in tuning too. Manhattan distance is then not tried.
    id_column : str, optional
        The column that names each row in explanations. By default, one that is left out as an
        identifier, if there is any.
    drop, keep, types, decimal, date_order, missing, not_missing, match_case
        Overrule how columns are read, as for `TableEncoder`. A type may also be "text", or "image"
        for a column of file paths.
    encoder : str, optional
        A Hugging Face model's name or folder, to embed the texts or the images with.""",
    "{tuned}": """cv_scores_ : dict
        More scores of those rows, with a "standard_error" for the accuracy or the RMSE.
    cv_predictions_ : tuple of ndarray
        Those rows' positions, and their predictions. A large table has only a sample.
    best_params_ : dict
        The chosen settings.
    feature_importances_ : ndarray of shape (n_features,)
        Each original column's share of the change in answers when it is shuffled.
    ids_ : ndarray
        The identifier of the row at each position, which `remove` takes.
    refit_due_ : str or None
        Why the model should be fitted again, after rows were added or removed.
    report_ : polars.DataFrame
        How each column was read, its importance, and whether it alone gives the target away.
    n_features_in_, feature_names_in_
        The columns seen in `fit`.""",
    "{attributes}": """effective_metric_ : str or callable
        The metric, with "minkowski" resolved.
    effective_metric_params_ : dict
        Its arguments.
    n_features_in_ : int
        Columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if they were all strings.
    n_samples_fit_ : int
        The training rows that it holds.
    ids_ : ndarray
        Their identifiers, by position: numbers in order of arrival, which `remove` takes.
    plan_ : Plan
        The `index` that the planner picked, and its `reason`.""",
}


def with_shared_docs(subject: Documented) -> Documented:
    """Fill in the shared parts of a class's or a function's docstring."""
    filled = cleandoc(subject.__doc__ or "")  # as Python does itself from 3.13
    for name, text in _PARTS.items():
        filled = filled.replace(name, text.replace("\n    ", "\n"))
    subject.__doc__ = filled
    return subject
