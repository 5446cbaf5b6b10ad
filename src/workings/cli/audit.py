"""`workings audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from workings.cli import arguments, fair_options
from workings.cli.terminal import notice, print_json

if TYPE_CHECKING:
    import polars as pl


def _text(metavar: str, help: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=help, show_default=False)


def _spelled_like(column: "pl.Series", labels: list[Any]) -> "pl.Series":
    """Two files, or two columns of one, may write a label differently: Yes and yes, 1 and 1.0."""
    import polars as pl

    from workings.table.schema import label_key

    known = {label_key(str(label)): label for label in labels}
    found = column.drop_nulls().unique()
    spelled = [known.get(label_key(str(label)), label) for label in found]
    if len(set(map(type, spelled))) != 1:
        return column
    return column.replace_strict(found, pl.Series(spelled), default=None).alias(column.name)


@arguments.reads_a_file
def audit(
    file: arguments.File,
    fair: fair_options.Fair = None,
    model_file: Annotated[Path | None, _text("FILE", "A saved model.", "--model", "-m")] = None,
    predictions: Annotated[
        str | None, _text("COLUMN", "Anyone's predicted classes, in place of a model.")
    ] = None,
    target: Annotated[
        str | None, _text("COLUMN", "The true classes. A model knows its own.", "--target", "-t")
    ] = None,
    positive: arguments.Positive = None,
    steps: Annotated[bool, typer.Option("--steps", help="Show each rate's arithmetic.")] = False,
    report: arguments.Report = None,
    seed: arguments.Seed = 0,
    as_json: arguments.Json = False,
    weight: arguments.Weight = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Compare how a model's predictions, or anyone's, treat each group."""
    from dataclasses import replace

    from workings.base.saving import load
    from workings.cli import inputs, outputs
    from workings.fairness import auditing
    from workings.inspection.screening import useless_reason
    from workings.notices import counted

    if not fair:
        raise ValueError("Say which columns make the groups, as in --fair sex.")
    if (model_file is None) == (predictions is None):
        raise ValueError("Give either --model FILE or --predictions COLUMN.")
    if model_file is None and target is None:
        raise ValueError("--predictions needs --target, the column of true classes.")
    outputs.check_output(report, file, *filter(None, [model_file]))
    model, options = model_file and load(model_file), inputs.reading_options(reading)
    if model and getattr(model, "_task", None) != "classification":
        raise ValueError(
            f"An audit needs a classifier, and this {type(model).__name__} is not one."
        )
    found = inputs.read(file, options.like(model) if model else options)
    table, weight = found.table, weight or found.grid.weight_column

    def column(name: str, option: str) -> "pl.Series":
        return table[inputs.column_named(name, table.columns, option)]

    y = column(target or model.target_name_, "--target")  # type: ignore[union-attr]
    weights = None if weight is None else column(weight, "--weight")
    if weights is not None and (not weights.dtype.is_numeric() or weights.has_nulls()):
        raise ValueError(f"The weights in {weights.name!r} must be numbers, with none missing.")
    sensitive, apart = inputs.columns_named(fair, table.columns, "--fair"), [y, weights]
    if model:
        guessed, y = model.predict(table), _spelled_like(y, model.classes_.tolist())
    else:
        apart.append(given := column(str(predictions), "--predictions"))
        guessed = _spelled_like(given, y.drop_nulls().unique().to_list())
    others = table.drop({one.name for one in apart if one is not None})
    if clashes := [name for name in sensitive if name not in others.columns]:
        raise ValueError(f"{clashes[0]!r} cannot make the groups, since it has another use here.")
    used = model.schema_.names if model else None
    X = others.select(
        one
        for one in others
        if one.name in sensitive or (one.name in used if used else not useless_reason(one))
    )
    result = auditing.audit(
        guessed, X, y, sensitive, positive=positive, sample_weight=weights, random_state=seed
    )
    for note in found.notes:
        notice(note)
    if y.null_count():
        notice(f"Left out {counted(y.null_count(), 'row')} with no {y.name}.")
    if report is not None:
        document = result.document()
        whole = replace(document, steps=[*document.steps, *result.show().steps])
        outputs.write_report(report, whole, seed)
    if as_json:
        print_json((result.show() if steps else result).to_dict())
    else:
        print(result.show() if steps else result)
