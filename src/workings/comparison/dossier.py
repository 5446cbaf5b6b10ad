"""All that a report says of one model: its mistakes, its learning curve and what it relies on."""

from dataclasses import replace
from typing import Any

import numpy as np

from workings.base.convergence import collecting_unconverged
from workings.base.members import fitted
from workings.comparison.summary import subject
from workings.evaluation import metric_views
from workings.evaluation.cross_validation import Evaluation
from workings.evaluation.importance import encoded_importance
from workings.evaluation.learning_curves import learning_curve_of
from workings.evaluation.plans import Plan
from workings.evaluation.trial import Trial
from workings.evaluation.wording import count
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Step, Table, Text, left_out
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.schema import Kind
from workings.table.training import TrainingData

_MOST_ROWS_FOR_FOLDS, _MOST_ROWS_SHUFFLED, _MOST_COLUMNS = 10_000, 3000, 60
_USES = {
    Kind.CONTINUOUS: "numbers",
    Kind.NOMINAL: "{}",
    Kind.ORDINAL: "{}, in order",
    Kind.TIME: "dates",
    Kind.EMPTY: "empty",
}


def _learning(trial: Trial, model: Any) -> list[Block]:
    cv = 5 if trial.data.n_rows <= _MOST_ROWS_FOR_FOLDS else 0.2
    curve = learning_curve_of(Trial(trial.data, replace(trial.plan, cv=cv, repeats=1)), model)
    return [*map(Text, curve.diagnosis.sentences), curve.figure()]


def _reliance(trial: Trial, model: Any) -> list[Block]:
    data, plan = trial.data, trial.plan
    train, test = Trial(data, replace(plan, cv=0.3, repeats=1)).folds[0]
    test = test[:: -(-len(test) // _MOST_ROWS_SHUFFLED)]
    with collecting_unconverged():
        member = fitted(model, trial.training(train), plan.random_state)
    found = encoded_importance(
        member,
        data.fold(test),
        trial.scoring,
        positive=plan.positive,
        random_state=plan.random_state,
    )
    return [Text(" ".join(found.document().conventions)), found.figure()]


def _columns(table: Encoded) -> list[Block]:
    schema, rows = table.schema, list[list[Cell]]()
    for position in range(min(schema.n_columns, _MOST_COLUMNS)):
        column, gaps = schema[position], np.count_nonzero(np.isnan(table.column(position)))
        use = _USES[column.kind].format(counted(len(column.levels), "label"))
        rows.append([schema.name(position), use, count(int(gaps))])
    shown = Table(["column", "taken as", "missing"], rows)
    return [shown, *left_out(schema.n_columns, len(rows), "columns")]


def model_steps(result: Evaluation, model: Any) -> list[Step]:
    """It fits the model again, a few times."""
    steps, metrics = result.steps(), result.metrics
    if result.task == "classification":
        steps.append(Step("Choosing a threshold", metric_views.threshold_table(metrics)))  # type: ignore[arg-type]
    if not result.trial.has_table or (table := result.trial.data.table).is_sparse:
        return [step for step in steps if step.blocks]
    for title, blocks_of in (
        ("Would more rows help?", _learning),
        ("Which columns matter", _reliance),
    ):
        try:
            steps.append(Step(title, blocks_of(result.trial, model)))
        except ValueError as error:  # On a tiny table. The rest of the report still stands.
            steps.append(Step(title, [Text(f"That could not be worked out: {error}")]))
    steps.append(Step("The columns used", _columns(table)))
    return [step for step in steps if step.blocks]


def of_one_model(name: str, model: Any, data: TrainingData, plan: Plan) -> Working:
    trial = Trial(data, plan)
    result = Evaluation(trial, trial.run(model))
    headline, *others = result.document().conventions
    tested = f"The model is {name}, tested by {result.method}. {headline}"
    steps = model_steps(result, model)
    if hasattr(model, "summary"):
        steps += model.summary().document().steps
    return Working(subject(result), [tested, *others], steps)
