"""`workings cluster`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from workings.cli import arguments
from workings.cli.predict import _beside
from workings.cli.terminal import held_notices, notice, print_json, progress

if TYPE_CHECKING:
    import polars as pl

    from workings.files.table_types import Reading


def _features(found: "Reading", compared: str | None, keep: list[str] | None) -> "pl.DataFrame":
    from workings.cli import inputs
    from workings.notices import counted

    table, weight = found.table, found.grid.weight_column
    names = (name for text in keep or () for name in inputs.split_list(text))
    kept = [inputs.column_named(name, table.columns, "--keep") for name in names]
    with held_notices():
        notice(f"Read {counted(table.height, 'row')} and {counted(table.width, 'column')}.")
        for note in found.notes:
            notice(note)
        if weight is not None:
            notice("The file's row weights are left out: each row counts once.")
        return inputs._useful_columns(
            table.drop({name for name in (compared, weight) if name}), kept
        )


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
    seed: arguments.Seed = 0,
    as_json: arguments.Json = False,
    keep: arguments.Keep = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Divide the rows into segments, and describe each."""
    from workings.cli import inputs
    from workings.files.writing import output_format, write_table
    from workings.notices import counted
    from workings.segments import summary
    from workings.segments.segmentation import segment

    for path in (output, save):
        inputs.check_output(path, file)
    if output is not None and save is not None and output.resolve() == save.resolve():
        raise ValueError("--output and --save name the same file.")
    is_csv = output is not None and output_format(output) in ("csv", "tsv")
    found = inputs.read(file, inputs.reading_options(reading))
    if compare_with is not None:
        compare_with = inputs.column_named(compare_with, found.table.columns, "--compare-with")
    X = _features(found, compare_with, keep)
    with progress("clustering") as report:
        compared = None if compare_with is None else found.table[compare_with]
        result = segment(X, method, k, compared, seed, report)
    values = summary.as_dict(result)
    if output is not None:
        given = found.grid.cells if is_csv else found.table
        write_table(_beside(given, {"cluster": values["labels"]}), output)
        notice(f"Wrote {counted(given.height, 'row')} to {output}.")
    if save is not None:
        inputs.save_model(result.model, inputs.Lesson(X, None, None, None, found.habits), save)
    if as_json:
        print_json(values)
    else:
        print(summary.as_working(result))
