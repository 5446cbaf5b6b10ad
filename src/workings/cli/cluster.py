"""`workings cluster`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from workings.cli import arguments
from workings.cli.terminal import print_json, progress


@arguments.reads_a_file
def cluster(
    file: arguments.File,
    k: Annotated[
        int | None,
        typer.Option(
            "--clusters",
            "-k",
            min=1,
            metavar="N",
            help="How many. By default, the best of 2 to 10.",
        ),
    ] = None,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="kmeans, kmedoids, ward, average, complete, single, centroid, divisive "
            "or mixture.",
        ),
    ] = "kmeans",
    compare_with: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Leave this column out, and count it by segment."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write the table with each row's cluster."
        ),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to save the model.")
    ] = None,
    report: arguments.Report = None,
    seed: arguments.Seed = 0,
    as_json: arguments.Json = False,
    keep: arguments.Keep = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Divide the rows into segments, and describe each."""
    from workings.cli import inputs, outputs
    from workings.segments import summary
    from workings.segments.segmentation import segment

    outputs.check_table_output(output, file)
    outputs.check_outputs([output, save, report], file)
    found = inputs.read(file, inputs.reading_options(reading))
    if compare_with is not None:
        compare_with = inputs.column_named(compare_with, found.table.columns, "--compare-with")
    X = inputs.features_alone(
        found, compare_with, inputs.columns_named(keep, found.table.columns, "--keep")
    )
    with progress("clustering") as tell:
        compared = None if compare_with is None else found.table[compare_with]
        result = segment(X, method, k, compared, seed, tell)
    values = summary.as_dict(result)
    if output is not None:
        outputs.write_beside(found, {"cluster": values["labels"]}, output)
    if save is not None:
        inputs.save_model(result.model, found.habits, save)
    if report is not None:
        outputs.write_report(report, summary.as_working(result), seed)
    if as_json:
        print_json(values)
    else:
        print(summary.as_working(result))
