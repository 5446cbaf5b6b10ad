"""Whether a model underfits or overfits, and what to try."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import workings
from workings.evaluation.estimates import Estimate, baseline_of, estimate
from workings.evaluation.knobs import how_to_change
from workings.evaluation.trial import Trial
from workings.evaluation.wording import written
from workings.steps.shown import Shown

UNDERFITS, OVERFITS, FITS = "underfits", "overfits", "fits well"
LEARNS_NOTHING = "learns nothing"
OTHER_COLUMNS = "other columns, since these may not predict the target"

# A difference matters if it is this share of the model's error, and this share of the baseline's.
_OF_ERROR, _OF_BASELINE = 0.2, 0.02
_SMALL_GAIN = 0.05  # Of the error, for twice the rows.


class Diagnosis(NamedTuple):
    verdict: str
    more_data_would_help: bool | None  # None if no fit had fewer rows to tell by.
    findings: Sequence[str]
    advice: Sequence[str]

    @property
    def sentences(self) -> list[str]:
        return [" ".join(self.findings), *[f"Try {'; or '.join(self.advice)}."] * bool(self.advice)]


class Diagnosed(Shown):
    diagnosis: Diagnosis

    @property
    def verdict(self) -> str:
        return self.diagnosis.verdict

    @property
    def advice(self) -> list[str]:
        return list(self.diagnosis.advice)


def flexible_estimate(trial: Trial) -> Estimate | None:
    """A high error may be noise, which nothing could fit, unless a forest does better."""
    if trial.data.table.is_sparse or not trial.has_table:
        return None
    kind = "RandomForestClassifier" if trial.data.n_classes else "RandomForestRegressor"
    forest = getattr(workings, kind)(40, min_samples_leaf=2, max_features=0.4)
    return estimate(trial, trial.run(forest))


def _matters(difference: float, error: float, baseline_error: float) -> bool:
    return difference > max(_OF_ERROR * error, _OF_BASELINE * baseline_error)


def has_learned(tested: Estimate, baseline: Estimate) -> bool:
    """A few groups can prove nothing, so there a lead in every one of them will do."""
    leads_always = len(tested.scores) < 5 and bool((tested.scores > baseline.scores).all())
    return leads_always or tested.is_clearly_above(baseline)


def diagnose(
    trial: Trial,
    model: Any,
    tested: Estimate,
    on_training: float,
    fewer: tuple[int, Estimate] | None = None,
) -> Diagnosis:
    """`fewer` is about half as many training rows, and the estimate from those."""
    baseline, flexible = estimate(trial, baseline_of(trial)[1]), flexible_estimate(trial)
    ceiling, label = trial.scoring.ceiling, trial.scoring.label
    errors = ceiling - tested.score, ceiling - baseline.score
    has_gap = _matters(on_training - tested.score, *errors)
    is_beaten = (
        flexible is not None
        and flexible.is_clearly_above(tested)
        and _matters(2 * (flexible.score - tested.score), *errors)
    )
    scores = f"{label} is {written(on_training)} on its training rows and {written(tested.score)}"
    rival = "" if flexible is None else f"random forest scores {written(flexible.score)}"
    if flexible is not None and is_beaten and (not has_gap or on_training < flexible.score):
        verdict, advice = UNDERFITS, [how_to_change(model, flexible=True), "boosting"]
        findings = [f"It underfits: {scores} on new ones, though a {rival} on new ones."]
    elif not is_beaten and not has_learned(tested, baseline):
        verdict, advice = LEARNS_NOTHING, [OTHER_COLUMNS]
        findings = [f"It does not clearly beat the baseline: {scores} on new ones."]
    elif has_gap:
        verdict, advice = OVERFITS, [how_to_change(model, flexible=False), "fewer columns"]
        findings = [f"It overfits: {scores} on new ones."]
        if flexible is not None and tested.score >= flexible.score:
            findings.append(f"That may do little harm, since a {rival}.")
    else:
        verdict, advice = FITS, ["new columns, if it is not good enough"]
        findings = [f"It fits well: {scores} on new ones."]
        findings += [f"A {rival}, which is not clearly better."] * (flexible is not None)
    if fewer is None:
        return Diagnosis(verdict, None, findings, advice)
    n_fewer, halved = fewer
    # More rows bring the test score up towards the training score, so there must be room.
    gain = min(tested.score - halved.score, (on_training - tested.score) / 2)
    is_rising = gain > _SMALL_GAIN * errors[0] and tested.is_likely_above(halved)
    helps = bool(is_rising and verdict in (OVERFITS, FITS) and errors[0] > 0)
    outlook = "More data would help" if helps else "More data would probably not help much"
    findings.append(f"{outlook}: with {n_fewer:,} rows it scores {written(halved.score)}.")
    return Diagnosis(verdict, helps, findings, [*["more rows"] * helps, *advice])
