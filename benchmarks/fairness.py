"""By sex, on the adult table. A remedy's quality is its accuracy, or 0 if the gap stays open."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score

import workings as wk
from benchmarks.jobs import OURS, Model, imported, jobs
from benchmarks.preparation import with_features

_POSITIVE, _WARM_UP_ROWS = ">50K", 1500
_OPEN_GAP = 0.05  # About three standard errors of the gap in true positive rates on so few rows.
_RESAMPLES = 100  # Few for a 95% interval, which favours the peer.
_IN_FAIRLEARN = {
    "demographic_parity": ("demographic_parity", "DemographicParity"),
    "equal_opportunity": ("true_positive_rate_parity", "TruePositiveRateParity"),
    "equalised_odds": ("equalized_odds", "EqualizedOdds"),
}


def _ours(job, table):
    def fit(X, y):
        return imported(job.model.contenders[OURS])(sensitive="sex", **job.model.settings).fit(X, y)

    return fit, lambda model, X: model.predict(X)


def _theirs(job, table):
    remedy = imported(job.model.contenders["fairlearn"])
    name, moment = _IN_FAIRLEARN[job.model.settings["constraint"]]
    is_reduction = remedy.__name__ == "ExponentiatedGradient"
    constraints = imported(f"fairlearn.reductions.{moment}") if is_reduction else lambda: name

    def fit(X, y):
        encoder = with_features(LogisticRegression(), table)[0]
        model = remedy(estimator=LogisticRegression(), constraints=constraints())
        return encoder, model.fit(encoder.fit_transform(X), y, sensitive_features=X["sex"])

    def predict(fitted, X):
        groups = {} if is_reduction else {"sensitive_features": X["sex"]}
        return fitted[1].predict(fitted[0].transform(X), random_state=0, **groups)

    return fit, predict


def fit(job, contender, table, scratch):
    learn, predict = (_ours if contender == OURS else _theirs)(job, table)
    y, held = (table.y == _POSITIVE).astype(int), table.held_out
    learn(table.X[:_WARM_UP_ROWS], y[:_WARM_UP_ROWS])

    def judge(model):
        found = wk.audit(predict(model, table.X[held]), table.X[held], y[held], "sex")
        return found.accuracy * (found.gap(job.model.settings["constraint"]) < _OPEN_GAP)

    return lambda: learn(table.X_train, y[: held.start]), judge


def audit(job, contender, table, scratch):
    """Its quality is the gap in demographic parity, which must be the same."""
    X, y = table.X[table.held_out], (table.y[table.held_out] == _POSITIVE).astype(int)
    model = wk.LogisticRegression().fit(table.X_train, table.y_train)
    predicted = (model.predict(X) == _POSITIVE).astype(int)

    def ours():
        found = wk.audit(predicted, X, y, "sex")
        return found.table, found.gaps

    def theirs():
        from fairlearn import metrics

        rates = ("selection_rate", "true_positive_rate", "false_positive_rate")
        return metrics.MetricFrame(
            metrics={name: getattr(metrics, name) for name in rates}
            | {"base_rate": lambda y, _: np.mean(y), "precision": precision_score},
            y_true=y,
            y_pred=predicted,
            sensitive_features=X["sex"],
            n_boot=_RESAMPLES,
            ci_quantiles=[0.025, 0.975],
            random_state=0,
        )

    if contender == OURS:
        ours()
        return ours, lambda found: found[1]["gap"][0]
    return theirs, lambda frame: frame.difference()["selection_rate"]


def _remedies(name, ours, theirs):
    contenders = {OURS: f"workings.{ours}", "fairlearn": f"fairlearn.{theirs}"}
    return [
        Model(f"{name}, {constraint.replace('_', ' ')},", contenders, {"constraint": constraint})
        for constraint in _IN_FAIRLEARN
    ]


_REMEDIES = [
    *_remedies("group thresholds", "GroupThresholds", "postprocessing.ThresholdOptimizer"),
    *_remedies("fair logistic", "FairLogisticRegression", "reductions.ExponentiatedGradient"),
]
_AUDIT = Model("fairness", {OURS: "workings.audit", "fairlearn": "fairlearn.metrics.MetricFrame"})
JOBS = [
    *jobs(_REMEDIES, (fit,), ("adult",), ("pandas",)),
    *jobs([_AUDIT], (audit,), ("adult",), ("pandas",)),
]
