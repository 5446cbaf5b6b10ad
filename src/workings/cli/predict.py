"""`workings predict`."""

import io
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from workings.cli import arguments
from workings.cli.terminal import notice, progress
from workings.notices import WorkingsWarning

if TYPE_CHECKING:
    import polars as pl

    from workings.files.table_types import Reading

_N_REASONS, _ROWS_BETWEEN_REPORTS = 3, 512


def _results(model: Any, table: "pl.DataFrame", with_probabilities: bool) -> "dict[str, Any]":
    import numpy as np
    from sklearn.base import is_outlier_detector

    if with_probabilities and not hasattr(model, "predict_proba"):
        advice = " Train it with --set probability=true." * hasattr(model, "probability")
        raise ValueError(
            "--probabilities needs a classifier that gives them, "
            f"and this {type(model).__name__} does not.{advice}"
        )
    if not hasattr(model, "predict"):
        if hasattr(model, "score_samples"):
            return {"log_density": model.score_samples(table)}
        if not hasattr(model, "transform"):
            raise ValueError(f"This {type(model).__name__} predicts nothing. Use it from Python.")
        made = model.transform(table)
        columns = made.T if isinstance(made, np.ndarray) else made
        return dict(zip(model.get_feature_names_out(), columns, strict=True))
    predictions = model.predict(table)
    results: dict[str, Any]
    if model._task:
        values = predictions.tolist() if predictions.dtype == object else predictions
        results = {f"predicted_{model.target_name_}": values}
    elif is_outlier_detector(model):
        results = {"is_outlier": predictions < 0}
    else:
        results = {"cluster": [label if label >= 0 else None for label in predictions.tolist()]}
    if with_probabilities:
        columns = model.predict_proba(table).T
        labels = getattr(model, "classes_", range(len(columns)))
        results |= {f"p_{label}": column for label, column in zip(labels, columns, strict=True)}
    return results


def _reasons(model: Any, found: "Reading") -> "dict[str, Any]":
    import polars as pl

    from workings.engines.threads import spans
    from workings.preparation.forecaster import Forecaster
    from workings.reasons.wording import conventions

    if not hasattr(model, "explain"):
        raise ValueError(
            f"--why needs a classifier or a regressor, and this {type(model).__name__} is neither."
        )
    accounts, n_rows = [], found.table.height
    with progress("Finding reasons") as report, warnings.catch_warnings():
        warnings.simplefilter("ignore", WorkingsWarning)  # Predicting has said it all.
        table = found.table
        if isinstance(model, Forecaster):  # Its lags need the whole table at once.
            model, table = model.estimator_, model.features(table)
        for rows in spans(n_rows, _ROWS_BETWEEN_REPORTS):
            reasons = model.explain(table[rows])
            if table is found.table:
                reasons = reasons.written_as(found.grid.cells[rows])
            accounts += reasons.main(_N_REASONS)
            report(f"Found reasons for {rows.stop:,} of {n_rows:,} rows", 0, None)
    notice(conventions(reasons)[0])
    lines = [account.lines + [None] * _N_REASONS for account in accounts]
    return {
        f"reason_{at + 1}": pl.Series([own[at] for own in lines], dtype=pl.String)
        for at in range(_N_REASONS)
    } | {"reasons_sum": [account.sum_line for account in accounts]}


def print_csv(table: "pl.DataFrame") -> None:
    from workings.files.writing import write_csv
    from workings.steps.blocks import printable

    content = io.BytesIO()
    write_csv(table, content)
    text = content.getvalue().decode()
    sys.stdout.write("\n".join(map(printable, text.split("\n"))) if sys.stdout.isatty() else text)


@arguments.reads_a_file
def predict(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")],
    file: arguments.File,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write a .csv, .tsv, .parquet or .jsonl file."
        ),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", "-p", help="Add each class's probability.")
    ] = False,
    why: Annotated[
        bool, typer.Option("--why", help="Add each row's three main reasons, and their sum.")
    ] = False,
    as_json: arguments.Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Add a saved model's predictions to a table."""
    from workings.base.saving import load
    from workings.cli import inputs, outputs

    if output is not None and as_json:
        raise ValueError(
            "--json prints to standard output. For a file, give -o a name that ends in .jsonl."
        )
    outputs.check_table_output(output, file, model_file)
    model = load(model_file)
    if not hasattr(model, "schema_"):
        raise ValueError(
            f"{model_file} holds a {type(model).__name__}, which does not predict rows."
        )
    found = inputs.read(file, inputs.reading_options(reading).like(model))
    for note in found.notes:
        notice(note)
    results = _results(model, found.table, probabilities)
    if why:
        results |= _reasons(model, found)
    if output is not None:
        outputs.write_beside(found, results, output)
    elif as_json:
        print(outputs.beside(found, results, is_text=False).write_json())
    else:
        print_csv(outputs.beside(found, results, is_text=True))
