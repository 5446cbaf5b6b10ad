"""The clustering methods that `segment` can use, all on scaled columns."""

from typing import Any

import workings
from workings.notices import suggestion

_LINKAGES = ("ward", "average", "complete", "single", "centroid")

# By name: the estimator, and its parameters.
METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "kmeans": ("KMeans", {"n_init": 10}),
    "kmedoids": ("KMedoids", {}),
    **{name: ("AgglomerativeClustering", {"linkage": name}) for name in _LINKAGES},
    "divisive": ("DivisiveClustering", {}),
    # Without a floor under the variances, a component shrinks onto one value of a count.
    "mixture": ("GaussianMixture", {"n_init": 3, "reg_covar": 0.01, "max_iter": 500}),
}


def build(method: str, k: int, seed: int) -> Any:
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. {suggestion(method, METHODS)}")
    name, parameters = METHODS[method]
    model = getattr(workings, name)(k, scale=True, **parameters)
    return model.set_params(random_state=seed) if hasattr(model, "random_state") else model
