"""`workings rl`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from workings.cli import arguments
from workings.cli.steps import Format
from workings.cli.terminal import print_json


class Method(StrEnum):
    value_iteration = "value-iteration"
    policy_iteration = "policy-iteration"
    policy_evaluation = "policy-evaluation"
    td = "td"
    sarsa = "sarsa"
    expected_sarsa = "expected-sarsa"
    q_learning = "q-learning"


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


@arguments.reads_a_file
def rl(
    world: Annotated[
        str,
        typer.Argument(
            metavar="WORLD",
            help="A text map; cliff, corners, four-by-three, frozen-lake, maze or random-walk; a "
            "Gymnasium id; or a table of transitions, logged or with their probabilities.",
        ),
    ],
    method: Annotated[
        Method | None,
        typer.Option(
            "--method",
            "-m",
            metavar="NAME",
            help=f"{', '.join(Method)}. By default, Sarsa and Q-learning are compared.",
        ),
    ] = None,
    episodes: Annotated[str | None, _option("N", "How many to learn from.")] = None,
    learning_rate: Annotated[str | None, _option("A[,B]", "α, or a schedule from A to B.")] = None,
    epsilon: Annotated[str | None, _option("A[,B]", "The chance of a random action.")] = None,
    temperature: Annotated[str | None, _option("A[,B]", "Explore by softmax instead.")] = None,
    discount: Annotated[str | None, _option("G", "γ. By default the world's, or 0.99.")] = None,
    slip: Annotated[str | None, _option("P", "On a map, the chance of going sideways.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help="Any parameter of the method or the map, such as trace_decay or step_reward.",
        ),
    ] = None,
    policy: Annotated[
        Path | None, _option("FILE", "A saved agent or plan to evaluate. By default, chance.")
    ] = None,
    runs: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Runs to average in a comparison: 10 if short, or 1."
        ),
    ] = None,
    steps: Annotated[
        bool, typer.Option("--steps", help="Print the first Bellman backups or TD updates.")
    ] = False,
    form: Annotated[Format, typer.Option("--format", help="How to write it.")] = Format.text,
    save: arguments.Save = None,
    report: arguments.Report = None,
    seed: arguments.Seed = 0,
    as_json: arguments.Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Plan or learn how to act in a world, and show the policy and its values."""
    from workings.base import saving
    from workings.cli import outputs, rl_methods, rl_results, rl_worlds
    from workings.cli.terminal import fit_progress, notice

    outputs.check_outputs([save, report], world, *filter(None, [policy]))
    shortcuts = {
        "n_episodes": episodes,
        "learning_rate": learning_rate,
        "epsilon": epsilon,
        "temperature": temperature,
        "discount": discount,
        "slip": slip,
    }
    given = rl_methods.parsed(settings or [], shortcuts)
    followed = None if policy is None else saving.load(policy)
    with rl_worlds.opened(world, given, reading) as setting, fit_progress("learning"):
        request = rl_methods.Request(setting, followed, seed, steps)
        if method is None and not setting.is_log:
            result = rl_results.compared(request, runs)
        elif runs is not None:
            raise ValueError("--runs is for the comparison of agents in a world, with no --method.")
        else:
            result = rl_results.alone(request, method or setting.usual_method)
    if save is not None:
        saving.save(result.model, save)
        notice(f"Saved the result of {result.model.title} to {save}.")
    if report is not None:
        outputs.write_report(report, result.document, seed)
    if as_json or form == Format.json:
        print_json(result.facts())
    else:
        print(getattr(result.document, f"to_{form.value}")().removesuffix("\n"))
