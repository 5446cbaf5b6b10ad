"""`workings label`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from workings.cli import arguments
from workings.cli.terminal import notice

# Past so many labels, a forest of the usual size would keep the person waiting.
_MANY_LABELS, _FEWER_TREES = 10_000, 50


class Strategy(StrEnum):
    margin = "margin"
    least_confidence = "least-confidence"
    entropy = "entropy"
    committee = "committee"
    random = "random"


def _path(*flags: str, help: str) -> Any:
    return typer.Option(*flags, metavar="FILE", help=help)


@arguments.reads_a_file
def label(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A table, or sample:NAME.")],
    target: Annotated[
        str, typer.Option("--target", "-t", metavar="COLUMN", help="The column to fill in.")
    ],
    labels: Annotated[
        str | None,
        typer.Option(metavar="A,B,C", help="The labels to offer. With this, COLUMN may be new."),
    ] = None,
    answers: Annotated[
        Path | None, _path(help="Where answers are kept. By default, FILE.answers.jsonl.")
    ] = None,
    suggest: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Ask nothing, and write N rows to label elsewhere."),
    ] = None,
    returned: Annotated[
        Path | None, _path("--import", help="Ask nothing, and take the answers in such a file.")
    ] = None,
    output: Annotated[
        Path | None,
        _path("--output", "-o", help="Write the table with its answers, or the suggested rows."),
    ] = None,
    skipped: Annotated[
        bool, typer.Option("--skipped", help="Ask again about rows that were skipped.")
    ] = False,
    strategy: Annotated[Strategy, typer.Option(help="How rows are chosen.")] = Strategy.margin,
    method: Annotated[
        str, typer.Option("--model", "-m", metavar="METHOD", help="The model that chooses them.")
    ] = "random-forest",
    settings: arguments.Settings = None,
    seed: arguments.Seed = 0,
    as_json: arguments.Json = False,
    keep: arguments.Keep = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Ask for the labels that would teach a model most. FILE itself is never changed."""
    from workings.cli import label_files, label_questions, outputs
    from workings.labelling.interview import Interview

    journal = label_files.journal_path(file, answers)
    outputs.check_outputs([journal, output], file, returned or file)
    outputs.check_table_output(output)
    if suggest is not None and output is not None and output.exists():
        raise ValueError(f"{output} exists, and may hold answers. Delete it, or name another file.")
    sheet = label_files.open_sheet(file, reading, target, labels, journal)
    n_labels = sum(given is not None for given in sheet.ledger.labels)
    learner = _learner(method, settings, strategy, seed, n_labels)
    if returned is not None:
        label_files.import_answers(sheet, returned)
    if suggest is not None:
        rows = Interview(learner, sheet.features(keep), sheet.ledger, skipped).suggest(suggest)
        if len(rows) < suggest:
            notice(f"Of the {suggest:,} rows asked for, {len(rows):,} could be found.")
        label_files.write_suggestions(sheet, rows, output, as_json)
        return
    if output is not None:
        label_files.write_labelled(sheet, output)
    elif returned is None:
        interview = Interview(learner, sheet.features(keep), sheet.ledger, skipped)
        label_questions.ask(interview, sheet.ledger, sheet.cells)
    label_questions.print_tally(sheet.ledger, as_json)
    if output is None and sheet.ledger.answers:
        notice("To write the table with its answers, run this again with --output FILE.")


def _learner(
    method: str, settings: list[str] | None, strategy: Strategy, seed: int, n_labels: int
) -> Any:
    from workings.cli import inputs
    from workings.comparison.catalogue import build_method
    from workings.labelling.active import ActiveLearner

    model = build_method(method, "classification")
    if "scale" in model.get_params():
        model.set_params(scale=True)
    if method == "random-forest" and n_labels > _MANY_LABELS:
        model.set_params(n_estimators=_FEWER_TREES)
    model = inputs.configured(model, settings, seed)
    learner = ActiveLearner(model, strategy=strategy.name, random_state=seed)
    learner.check_parameters()
    return learner
