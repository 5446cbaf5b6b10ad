"""`workings outliers`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from workings.cli import arguments
from workings.cli.terminal import held_notices, notice, print_json


def _text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


@arguments.reads_a_file
def outliers(
    file: arguments.File,
    label: Annotated[
        str | None, _text("COLUMN", "Known outliers, to score against. It is not learned from.")
    ] = None,
    positive: Annotated[
        str | None, _text("LABEL", "The label of an outlier. By default 1, true, or the rarer.")
    ] = None,
    context: Annotated[
        list[str] | None, _text("COLUMNS", "Find values that are odd for these columns.")
    ] = None,
    window: Annotated[
        str | None, _text("SIZE", "Find odd stretches of a series: rows, or a time such as 1d.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many to show.")] = 10,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write every row, with its score."),
    ] = None,
    seed: arguments.Seed = 0,
    as_json: arguments.Json = False,
    keep: arguments.Keep = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Rank the rows by how odd they are, and say why."""
    from workings.anomalies import series, survey
    from workings.anomalies.quality import Truth
    from workings.cli import inputs
    from workings.cli.predict import _beside
    from workings.files.writing import output_format, write_table
    from workings.notices import counted

    if context and window is not None:
        raise ValueError("--context and --window ask for different searches. Give only one.")
    if positive is not None and label is None:
        raise ValueError("--positive needs --label.")
    inputs.check_output(output, file)
    is_csv = output is not None and output_format(output) in ("csv", "tsv")
    found = inputs.read(file, inputs.reading_options(reading))

    def named(option: str, texts: list[str] | None) -> list[str]:
        names = (name for text in texts or () for name in inputs.split_list(text))
        return [inputs.column_named(name, found.table.columns, option) for name in names]

    features, truth, setting = found.table, None, named("--context", context)
    if label is not None:
        label = inputs.column_named(label, features.columns, "--label")
        if label in setting:
            raise ValueError(f"{label!r} cannot be both the label and context.")
        features, truth = features.drop(label), Truth.read(features[label], positive)
    with held_notices():
        for note in found.notes:
            notice(note)
        features = inputs._useful_columns(features, named("--keep", keep) + setting)
    if window is not None:
        findings = series.odd_windows(features, window, top)
    elif setting:
        findings = survey.odd_for_context(features, setting, top, output is not None)
    else:
        findings = survey.odd_rows(features, seed, top, output is not None)
    findings = findings if truth is None else findings.judged_by(truth)
    if output is not None:
        given = found.grid.cells if is_csv else found.table
        write_table(_beside(given, findings.new_columns()), output)
        notice(f"Wrote {counted(given.height, 'row')} to {output}.")
    if as_json:
        print_json(findings.to_dict())
    else:
        print(findings)
