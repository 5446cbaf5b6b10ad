"""`workings hmm`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from workings.cli import arguments
from workings.cli.steps import Format

app = typer.Typer(
    help="Fit a hidden Markov model, score sequences, or find their hidden states.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


class Algorithm(StrEnum):
    viterbi = "viterbi"
    map = "map"


def _column(help: str) -> Any:
    return typer.Option(metavar="COLUMN", help=help)


_MODEL_HELP = "A saved model, or probabilities typed in a .toml file."
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help=_MODEL_HELP)]
File = Annotated[
    str | None,
    typer.Argument(
        metavar="[FILE]", help="A table in time order, - for standard input, or sample:NAME."
    ),
]
Observed = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B,?,C", help="A sequence, in place of a file. May be repeated."),
]
Symbol = Annotated[str | None, _column("The observations, if they are labels.")]
Value = Annotated[
    list[str] | None, typer.Option(metavar="COLUMNS", help="The observations, if they are numbers.")
]
Sequence = Annotated[str | None, _column("Says which sequence each row is in.")]
Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write the results as a table."),
]
Steps = Annotated[bool, typer.Option("--steps", help="Print the working in place of the result.")]
Form = Annotated[Format, typer.Option("--format", help="How to write what is printed.")]


@app.command()
@arguments.reads_a_file
def fit(
    file: File = None,
    symbol: Symbol = None,
    value: Value = None,
    sequence: Sequence = None,
    state: Annotated[str | None, _column("Known states, to count from.")] = None,
    n_states: Annotated[
        int | None,
        typer.Option(
            "--states", "-k", min=1, metavar="N", help="How many hidden states. By default, by BIC."
        ),
    ] = None,
    restarts: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Random starts to try. By default, 4.")
    ] = None,
    start: Annotated[
        Path | None, typer.Option(metavar="MODEL", help=f"Where Baum-Welch starts. {_MODEL_HELP}")
    ] = None,
    observed: Observed = None,
    settings: arguments.Settings = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to save the model.")
    ] = None,
    output: Output = None,
    report: arguments.Report = None,
    steps: Steps = False,
    form: Form = Format.text,
    seed: arguments.Seed = 0,
    as_json: arguments.Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Learn a model: from known states, or else by Baum-Welch."""
    from workings.cli import hmm_fitting, hmm_inputs, hmm_results, inputs, outputs

    outputs.check_outputs([save, output, report], file or "", start or "")
    outputs.check_table_output(output)
    hmm_fitting.refuse_conflicts(state, start, n_states, restarts)
    begun, typed = (None, None) if start is None else hmm_inputs.read_model(start)
    columns = hmm_inputs.Columns(symbol, value, sequence, state)
    data = hmm_inputs.read_sequences(file, observed, typed, columns, reading, begun)
    fitted = hmm_fitting.fit(data, begun, n_states, restarts, settings, seed, steps)
    if save is not None:
        inputs.save_model(fitted.model, data.habits, save)
    result = hmm_results.of_fit(fitted, data, output is not None or report is not None)
    result.deliver(output, report, fitted.working, Format.json if as_json else form, seed)


@app.command()
@arguments.reads_a_file
def score(
    model_file: ModelFile,
    file: File = None,
    observed: Observed = None,
    symbol: Symbol = None,
    value: Value = None,
    sequence: Sequence = None,
    output: Output = None,
    report: arguments.Report = None,
    steps: Steps = False,
    form: Form = Format.text,
    as_json: arguments.Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Give the likelihood of each sequence."""
    from workings.cli import hmm_inputs, hmm_results, outputs

    outputs.check_outputs([output, report], file or "", model_file)
    outputs.check_table_output(output)
    model, typed = hmm_inputs.read_model(model_file)
    columns = hmm_inputs.Columns(symbol, value, sequence, None)
    data = hmm_inputs.read_sequences(file, observed, typed, columns, reading, model)
    working = hmm_results.first_working(model, data) if steps else None
    result = hmm_results.of_scores(model, data)
    result.deliver(output, report, working, Format.json if as_json else form)


@app.command()
@arguments.reads_a_file
def decode(
    model_file: ModelFile,
    file: File = None,
    observed: Observed = None,
    symbol: Symbol = None,
    value: Value = None,
    sequence: Sequence = None,
    state: Annotated[str | None, _column("The true states, to measure accuracy against.")] = None,
    algorithm: Annotated[
        Algorithm | None,
        typer.Option(help="The likeliest path (viterbi), or state at each position (map)."),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", "-p", help="Add each state's probability.")
    ] = False,
    output: Output = None,
    report: arguments.Report = None,
    steps: Steps = False,
    form: Form = Format.text,
    as_json: arguments.Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Find the hidden states of each sequence."""
    from workings.cli import hmm_inputs, hmm_results, outputs

    outputs.check_outputs([output, report], file or "", model_file)
    outputs.check_table_output(output)
    model, typed = hmm_inputs.read_model(model_file)
    if algorithm is not None:
        model.set_params(algorithm=algorithm.value)
    columns = hmm_inputs.Columns(symbol, value, sequence, state)
    data = hmm_inputs.read_sequences(file, observed, typed, columns, reading, model)
    working = hmm_results.first_working(model, data) if steps else None
    result = hmm_results.of_paths(model, data, probabilities)
    result.deliver(output, report, working, Format.json if as_json else form)
