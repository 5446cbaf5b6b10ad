"""`workings compare`."""

from typing import Annotated, Any

import typer

from workings.cli import arguments
from workings.cli.terminal import print_json, progress


@arguments.reads_a_file
def compare(
    file: arguments.File,
    target: arguments.Target,
    save: arguments.Save = None,
    models: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="The methods to try. By default, all that suit the table."
        ),
    ] = None,
    task: arguments.TaskOption = None,
    folds: Annotated[int, typer.Option(min=2, metavar="N", help="Folds of cross-validation.")] = 10,
    seed: arguments.Seed = 0,
    as_json: arguments.Json = False,
    keep: arguments.Keep = None,
    weight: arguments.Weight = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Rank models by cross-validation, and save the best."""
    from workings.cli import inputs, outputs
    from workings.comparison import comparison

    outputs.check_output(save, file)
    lesson = inputs.read_lesson(file, reading, target, task, keep, weight)
    with progress("comparing") as report:
        result = comparison.compare(
            lesson.X,
            lesson.y,
            None if models is None else inputs.split_list(models),
            task=lesson.task,
            cv=folds,
            sample_weight=lesson.weights,
            random_state=seed,
            progress=report,
        )
    if save is not None:
        inputs.save_model(result.best, lesson.habits, save)
    if as_json:
        summary = {"task": result.task, "metric": result.metric, "best": result.best_name}
        print_json(summary | {"columns": lesson.X.columns, "models": result.to_records()})
    else:
        print(result)
