"""`workings describe`."""

from typing import Annotated, Any

import typer

from workings.cli import arguments
from workings.cli.terminal import print_json


@arguments.reads_a_file
def describe(
    file: arguments.File,
    target: Annotated[
        str | None,
        typer.Option(
            "--target", "-t", metavar="COLUMN", help="Look for columns that give this away."
        ),
    ] = None,
    report: arguments.Report = None,
    as_json: arguments.Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Show each column's kind, gaps, values and problems."""
    from workings.cli import inputs, outputs
    from workings.inspection.description import describe_frame

    outputs.check_output(report, file)
    found = inputs.read(file, inputs.reading_options(reading, lenient=True))
    description = describe_frame(found.table, target, found.notes, found.problems)
    if report is not None:
        outputs.write_report(report, description.document())
    if as_json:
        print_json(description.to_dict())
    else:
        print(description)
