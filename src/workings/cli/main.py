"""The `workings` command. Its modules import the library only when run, so that help is quick."""

import gc
import os
import sys
import warnings
from typing import Annotated, Any

import typer

import workings
from workings.cli import (
    audit,
    cluster,
    compare,
    describe,
    hmm,
    label,
    outliers,
    predict,
    rl,
    rules,
    steps,
    train,
)
from workings.cli.terminal import notice, transcript

app = typer.Typer(
    help="Classical machine learning on raw tables, with the calculation behind every result.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    describe.describe,
    compare.compare,
    train.train,
    predict.predict,
    steps.steps,
    cluster.cluster,
    outliers.outliers,
    audit.audit,
    label.label,
    rl.rl,
    rules.rules,
):
    app.command()(command)
app.add_typer(hmm.app, name="hmm")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"workings {workings.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return (
        "There is not enough memory for this table."
        if isinstance(error, MemoryError)
        else str(error)
    )


def run(arguments: list[str] | None = None) -> None:
    """Run a command, and exit. Anything wrong with the input is one line, and status 1."""
    transcript.arguments = sys.argv[1:] if arguments is None else arguments
    transcript.notes, said = [], set()

    def say_once(message: Any, *_: Any, **__: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            notice(str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", workings.WorkingsWarning)
        warnings.showwarning = say_once
        try:
            app(arguments, prog_name="workings")
        except (ValueError, OSError, MemoryError) as error:
            notice(_reason(error), "error")
            sys.exit(1)


def main() -> None:
    # Workings use − and ₂, which a pipe on Windows cannot otherwise carry.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # Sweeping the libraries' objects, while they load and again at exit, takes half a second.
    gc.set_threshold(100_000)
    try:
        run()
    finally:
        gc.freeze()
        try:
            sys.stdout.flush()
        except BrokenPipeError:  # Whoever was reading, such as `head`, has seen enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
