"""`workings train`."""

from typing import Annotated, Any

import typer

from workings.cli import arguments
from workings.cli.terminal import fit_progress, notice, print_json


@arguments.reads_a_file
def train(
    file: arguments.File,
    target: arguments.Target,
    save: arguments.Save = None,
    method: Annotated[
        str, typer.Option("--model", "-m", metavar="METHOD", help="Such as c45, logistic or svm.")
    ] = "random-forest",
    settings: arguments.Settings = None,
    task: arguments.TaskOption = None,
    seed: arguments.Seed = 0,
    as_json: arguments.Json = False,
    keep: arguments.Keep = None,
    weight: arguments.Weight = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Fit one model on all the rows, and save it."""
    from workings.cli import inputs, outputs
    from workings.comparison.catalogue import build_method, find_method
    from workings.notices import counted
    from workings.steps.blocks import printable
    from workings.table.encoding import learn_table
    from workings.table.training import supervised

    outputs.check_output(save, file)
    lesson = inputs.read_lesson(
        file, reading, target, task or find_method(method).only_task, keep, weight
    )
    model = inputs.configured(
        build_method(
            method, lesson.task, supervised(learn_table(lesson.X), lesson.y, None, lesson.task)
        ),
        settings,
        seed,
    )
    with fit_progress(f"fitting {method}"):
        model.fit(lesson.X, lesson.y, lesson.weights)
        score = model.score(lesson.X, lesson.y, lesson.weights)
    if save is None:
        notice("The model was not saved. To keep it, add --save FILE.")
    else:
        inputs.save_model(model, lesson.habits, save)
    assert lesson.y is not None
    assert lesson.task is not None
    n_rows, metric = len(lesson.y.drop_nulls()), "r2" if lesson.task == "regression" else "accuracy"
    if as_json:
        summary = {"model": method, "task": lesson.task, "target": lesson.y.name, "rows": n_rows}
        print_json(
            summary | {"columns": lesson.X.columns, "metric": metric, "training_score": score}
        )
        return
    print(
        printable(
            f"Fitted {method} for {lesson.task} of {lesson.y.name}, on {counted(n_rows, 'row')}."
        )
    )
    if hasattr(model, "tree_"):
        print("", model.to_text(None if model.get_n_leaves() <= 40 else 3), "", sep="\n")
    elif hasattr(model, "summary"):
        print("", model.summary(), "", sep="\n")
    print(
        f"{'R²' if metric == 'r2' else 'Accuracy'} on those same rows: {score:.4f}. For new rows, "
        "see `workings compare`."
    )
