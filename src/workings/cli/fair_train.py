"""`train --fair --mitigate`: a model with a remedy around it, or in it."""

from dataclasses import replace
from typing import Any

from workings.cli.fair_options import RemedyName, Request
from workings.evaluation.cross_validation import Evaluation
from workings.evaluation.trial import Trial
from workings.fairness.auditing import audit_out_of_fold
from workings.fairness.criteria import criterion_named, find_positive
from workings.fairness.logistic import FairLogisticRegression
from workings.fairness.reweighing import Reweighing
from workings.fairness.threshold_working import threshold_blocks
from workings.fairness.thresholds import GroupThresholds
from workings.fairness.trade_offs import try_remedies
from workings.linear.logistic import LogisticRegression
from workings.notices import listed
from workings.steps.blocks import Block, Step, Text
from workings.steps.working import Working


def _constrained(model: Any, request: Request) -> FairLogisticRegression:
    if type(model) is not LogisticRegression:
        raise ValueError(
            "--mitigate constraint is a kind of logistic regression. With another --model, use "
            "reweighing or thresholds."
        )
    fair, usual = FairLogisticRegression(sensitive=request.columns), type(model)().get_params()
    changed = {key: value for key, value in model.get_params().items() if value != usual[key]}
    changed.pop("random_state", None)
    if unknown := sorted(changed.keys() - fair.get_params().keys()):
        raise ValueError(f"With --mitigate constraint, {listed(unknown)} cannot be set.")
    return fair.set_params(**changed, **request.options)


def mitigated(
    model: Any, request: Request | None, remedy: RemedyName | None, has_gap: bool, seed: int
) -> Any:
    if request is None or remedy is None:
        raise ValueError(
            "--fair and --mitigate go together. To see which remedy suits, use `workings compare` "
            "with --fair."
        )
    if remedy == RemedyName.constraint:
        return _constrained(model, request)
    if remedy == RemedyName.thresholds:
        return GroupThresholds(
            model, sensitive=request.columns, random_state=seed, **request.options
        )
    if has_gap:
        raise ValueError("Reweighing sets no limit on a gap, so it takes no --gap or --max-gap.")
    return Reweighing(model, sensitive=request.columns, random_state=seed)


def outcome(model: Any) -> Working:
    """What the remedy did."""
    by, blocks = " and ".join(model.sensitive), list[Block]()
    if isinstance(model, Reweighing):
        said = f"The rows were weighted so that {model.target_name_} is independent of {by}."
    elif model.gap_ != model.gap_:
        said = f"No two groups by {by} were large enough, so nothing was done."
    else:
        is_held_out = isinstance(model, GroupThresholds)
        said = (
            f"The gap in {criterion_named(model.constraint).label} by {by} is {model.gap_:.3f} on "
            f"the {'scores that set the thresholds' if is_held_out else 'training rows'}."
        )
        blocks = threshold_blocks(model) if is_held_out else []
        said += " On new rows it is usually wider, and much wider if a group is small."
    advice = " Check it on new rows with `workings audit`."
    return Working("Fairness", [said + advice], [Step("The thresholds", blocks)] * bool(blocks))


def summary(model: Any) -> dict[str, Any]:
    gap = getattr(model, "gap_", None)
    return {
        "remedy": type(model).__name__,
        "by": model.sensitive,
        "gap": gap if gap == gap else None,
    }


def added_to(
    document: Working, model: Any, plain: Any, trial: Trial, X: Any, request: Request
) -> Working:
    """With an out-of-fold audit of the model, and the other remedies for the `plain` one."""
    columns, options = request
    if trial.data.n_classes != 2:
        said = Text("To audit one class against the rest, use `workings audit` with --positive.")
        return replace(document, steps=[*document.steps, Step("Fairness", [said])])
    own, without = (Evaluation(trial, trial.run(one, False)) for one in (model, plain))
    audit = audit_out_of_fold(
        own, columns, find_positive(trial.data.target, options["positive"]), X
    )
    remedies = try_remedies(without, plain, X, columns, options)
    return replace(document, steps=[*document.steps, *audit.steps("Fairness"), remedies.step()])
