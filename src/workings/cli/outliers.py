"""`workings outliers`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from workings.cli import arguments
from workings.cli.terminal import print_json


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
    report: arguments.Report = None,
    seed: arguments.Seed = 0,
    as_json: arguments.Json = False,
    keep: arguments.Keep = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Rank the rows by how odd they are, and say why."""
    from workings.anomalies import series, survey
    from workings.anomalies.quality import Truth
    from workings.cli import inputs, outputs

    if context and window is not None:
        raise ValueError("--context and --window ask for different searches. Give only one.")
    if positive is not None and label is None:
        raise ValueError("--positive needs --label.")
    outputs.check_table_output(output, file)
    outputs.check_outputs([output, report], file)
    found = inputs.read(file, inputs.reading_options(reading))
    names, truth = found.table.columns, None
    setting = inputs.columns_named(context, names, "--context")
    if label is not None:
        if (label := inputs.column_named(label, names, "--label")) in setting:
            raise ValueError(f"{label!r} cannot be both the label and context.")
        truth = Truth.read(found.table[label], positive)
    kept = inputs.columns_named(keep, names, "--keep")
    features = inputs.features_alone(found, label, kept + setting)
    if window is not None:
        findings = series.odd_windows(features, window, top)
    elif setting:
        findings = survey.odd_for_context(features, setting, top, output is not None)
    else:
        findings = survey.odd_rows(features, seed, top, output is not None)
    findings = findings if truth is None else findings.judged_by(truth)
    if output is not None:
        outputs.write_beside(found, findings.new_columns(), output)
    if report is not None:
        outputs.write_report(report, findings.document(), seed)
    if as_json:
        print_json(findings.to_dict())
    else:
        print(findings)
