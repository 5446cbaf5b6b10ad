"""The parameters that make each kind of model more or less flexible."""

from typing import Any, NamedTuple


class Knob(NamedTuple):
    name: str
    values: tuple[Any, ...]  # From the least flexible to the most.


_LEAF = Knob("min_samples_leaf", (64, 32, 16, 8, 4, 2, 1))
_COST = Knob("C", (0.01, 0.1, 1.0, 10.0, 100.0))
_PENALTY = Knob("alpha", (1000.0, 100.0, 10.0, 1.0, 0.1, 0.01, 0.001))

# By the start of a class's name, so scikit-learn's are covered too. The first matters most.
_KNOBS = {
    "AdaBoost": [Knob("n_estimators", (10, 25, 50, 100, 200))],
    "C45": [Knob("confidence", (0.01, 0.05, 0.1, 0.25, 0.5))],
    "DecisionTree": [Knob("max_depth", (1, 2, 3, 5, 8, 12, None)), Knob(_LEAF.name, (20, 5, 1))],
    "HistGradientBoosting": [
        Knob("max_leaf_nodes", (3, 7, 15, 31, 63)),
        Knob("learning_rate", (0.04, 0.1, 0.25)),
    ],
    "ID3": [Knob("max_depth", (1, 2, 3, 5, None))],
    "KNeighbors": [
        Knob("n_neighbors", (33, 17, 9, 5, 3, 1)),
        Knob("weights", ("uniform", "distance")),
    ],
    "KernelRegression": [Knob("kernel_width", (8.0, 4.0, 2.0, 1.0, 0.5, 0.25, 0.125))],
    "Lasso": [_PENALTY],
    "LinearSV": [_COST],
    "LogisticRegression": [_COST],
    "MLP": [Knob("alpha", (10.0, 1.0, 0.1, 0.001))],
    "MultinomialNB": [Knob("alpha", (10.0, 3.0, 1.0, 0.3, 0.1, 0.01))],
    "NaiveBayes": [Knob("alpha", (10.0, 3.0, 1.0, 0.3, 0.1, 0.01))],
    "PolynomialRegression": [Knob("degree", (1, 2, 3, 4))],
    "RandomForest": [Knob(_LEAF.name, (16, 4, 1)), Knob("max_features", ("sqrt", 0.5, 1.0))],
    "Ridge": [_PENALTY],
    "SV": [Knob("C", (0.1, 1.0, 10.0, 100.0))],
}


def knobs_of(model: Any) -> list[Knob]:
    if hasattr(model, "steps"):
        step, last = model.steps[-1]
        return [Knob(f"{step}__{knob.name}", knob.values) for knob in knobs_of(last)]
    name, parameters = type(model).__name__, model.get_params(deep=False)
    usual = next((knobs for start, knobs in _KNOBS.items() if name.startswith(start)), [])
    return [knob for knob in usual if knob.name in parameters]


def required_knobs(model: Any, argument: str) -> list[Knob]:
    if not (knobs := knobs_of(model)):
        raise ValueError(f"{type(model).__name__} has no usual parameter to vary. Give {argument}.")
    return knobs


def how_to_change(model: Any, flexible: bool) -> str:
    if not (knobs := knobs_of(model)) or type(model).__name__.endswith(("Bayes", "NB")):
        return f"a {'more flexible' if flexible else 'simpler'} kind of model"
    name, (first, second, *_) = knobs[0]
    return f"a {'larger' if (second > first) == flexible else 'smaller'} {name}"
