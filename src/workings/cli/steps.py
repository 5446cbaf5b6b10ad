"""`workings steps`."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from workings.cli import arguments
from workings.cli.terminal import print_json


class Format(StrEnum):
    text = "text"
    markdown = "markdown"
    latex = "latex"
    html = "html"
    json = "json"


def _row(text: str, columns: list[str], target: str | None) -> dict[str, str | None]:
    from workings.cli.inputs import column_named, split_list, split_pair
    from workings.notices import listed

    pairs = (split_pair(item, "--row") for item in split_list(text))
    names = columns if target is None else [*columns, target]
    row = {
        column_named(name, names, "--row"): None if value in ("", "?") else value
        for name, value in pairs
    }
    if absent := [name for name in columns if name not in row]:
        raise ValueError(
            f"--row gives no value for {listed(absent)}. For a missing value, write {absent[0]}=?."
        )
    return row


@arguments.reads_a_file
def steps(
    method: Annotated[
        str,
        typer.Argument(
            metavar="METHOD", help="Such as id3, naive-bayes, linear, perceptron or svm."
        ),
    ],
    file: arguments.File,
    target: Annotated[
        str | None,
        typer.Option(
            "--target", "-t", metavar="COLUMN", help="The column to predict, if there is one."
        ),
    ] = None,
    row: Annotated[
        str | None,
        typer.Option(metavar="A=1,B=x", help="Also work out the prediction for this row."),
    ] = None,
    settings: arguments.Settings = None,
    form: Annotated[Format, typer.Option("--format", help="How to write it.")] = Format.text,
    decimals: Annotated[
        int, typer.Option(min=1, max=12, metavar="N", help="Decimals in formulas.")
    ] = 3,
    task: arguments.TaskOption = None,
    seed: arguments.Seed = 0,
    as_json: arguments.Json = False,
    keep: arguments.Keep = None,
    weight: arguments.Weight = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Print the calculation behind a fit, and behind one prediction."""
    from sklearn.utils import get_tags

    from workings.cli import inputs
    from workings.comparison.catalogue import build_method, find_method
    from workings.steps.working import Working

    found = find_method(method)
    takes_target = found.sees_target or any(found.classes)
    if not (None in found.classes if target is None else takes_target):
        raise ValueError(
            f"{method} needs --target."
            if target is None
            else f"{method} takes no --target. To leave a column out, use --ignore."
        )
    lesson = inputs.read_lesson(
        file,
        reading,
        target,
        task or found.only_task,
        keep,
        weight,
        uses_unlabelled=found.uses_unlabelled,
    )
    model = build_method(method, None if found.sees_target else lesson.task)
    model = inputs.configured(model, settings, seed)
    if target is None and get_tags(model).target_tags.required:
        raise ValueError(f"{method} needs --target{' with these settings' * bool(settings)}.")
    parts = [model.show_fit(lesson.X, lesson.y, lesson.weights)]
    if row is not None:
        parts.append(
            model.show_prediction(
                _row(row, lesson.X.columns, None if lesson.y is None else lesson.y.name)
            )
        )
    conventions = dict.fromkeys(convention for part in parts for convention in part.conventions)
    working = Working(
        parts[0].title, list(conventions), [step for part in parts for step in part.steps], decimals
    )
    if as_json or form == Format.json:
        print_json(working.to_dict())
    else:
        print(getattr(working, f"to_{form.value}")().removesuffix("\n"))
