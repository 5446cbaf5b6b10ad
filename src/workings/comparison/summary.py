"""A comparison in words, tables and figures."""

from typing import TYPE_CHECKING, Any

from workings.comparison.blend import BLEND
from workings.evaluation import metric_views
from workings.evaluation.baseline import BASELINE
from workings.evaluation.cross_validation import Evaluation
from workings.evaluation.estimates import estimate
from workings.evaluation.wording import MEANINGS, figure, interval_text, metric_name, written
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Step, Table, Text
from workings.steps.expressions import Number
from workings.steps.figures import Axis, Bars, Figure
from workings.steps.working import Working

if TYPE_CHECKING:
    from workings.comparison.result import Comparison


def subject(result: Evaluation) -> str:
    trial, data = result.trial, result.trial.data
    classes = f" ({data.n_classes:,} classes)" * bool(data.n_classes)
    columns = f" and {counted(data.table.schema.n_columns, 'column')}" * trial.has_table
    size = counted(data.n_rows, "row") + columns
    return f"{trial.task.capitalize()} of {data.target.name}{classes}, from {size}"


def _lead(best: Evaluation, name: str, other: Evaluation) -> str:
    """Over the folds that both ran."""
    is_partial = len(other.estimate.answers.rows) < len(best.estimate.answers.rows)
    score = (
        estimate(best.trial, best.outcomes[: len(other.outcomes)]).score
        if is_partial
        else best.score
    )
    lead = written(abs(score - other.score), best.score)
    if not lead.strip("0.e+"):
        return f"level with {name}"
    return f"{lead} {'above' if score > other.score else 'below'} {name}"


def _recipe(result: "Comparison") -> str:
    return ", ".join(f"{weight:.0%} {member}" for member, weight in result.blend.items())


def _what_won(result: "Comparison") -> str:
    best, name = result.winner, result.best_name
    if result.blend and name == BLEND:
        name = f"a blend ({_recipe(result)})"
    others = [other for other in result.evaluations if other not in (result.best_name, BASELINE)]
    rivals = {other: result.evaluations[other] for other in others[:1]}
    rivals["the baseline"] = result.evaluations[BASELINE]
    leads = [_lead(best, other, one) for other, one in rivals.items() if one.score == one.score]
    margin = f" That is {' and '.join(leads)}." if leads else ""
    return f"Best: {name}, with {best.score_text()}.{margin}"


def _how_sure(result: "Comparison") -> str:
    best, sentences = result.winner, []
    if not result.beats_baseline:
        few = ", though there are too few splits to be sure of anything" * (len(best.scores) < 4)
        sentences.append(f"No model clearly beats the baseline{few}.")
    if ties := [name for name in result.ties if name != BASELINE]:
        sentences.append(f"Too close to it to call: {', '.join(ties)}.")
        sentences.append(f"Of all these, the simplest is {result.simplest}.")
    if best.score - result.expected_score > (best.interval[1] - best.interval[0]) / 10:
        expected = written(result.expected_score, best.score)
        sentences.append(f"The best was picked for scoring well, so expect nearer {expected}.")
    return " ".join(sentences)


def headlines(result: "Comparison") -> list[str]:
    return [*filter(None, [_what_won(result), _how_sure(result), result.winner.mistakes()])]


def _ranking_table(result: "Comparison") -> Table:
    second = result.winner.metrics[result.second_metric]
    rows: list[list[Cell]] = [
        [
            name + " *" * (name in result.dropped),
            figure(one.score, result.winner.score),
            interval_text(*one.interval, result.winner.score),
            figure(one.train_score) if one.train_score == one.train_score else "",
            figure(one.metrics[result.second_metric], second),
            Number(one.fit_seconds, symbol=f"{one.fit_seconds:.3f}"),
        ]
        for name, one in result.evaluations.items()
    ]
    heading = metric_name(result.second_metric).replace(" accuracy", "")
    label = result.winner.trial.scoring.label.replace("average", "avg.")
    return Table(["model", label, "95% interval", "training", heading, "fit (s)"], rows)


def _method(result: "Comparison") -> str:
    best = result.winner
    trial, n_run = best.trial, len(best.outcomes)
    reason = f", since {trial.scoring.reason}" * bool(trial.scoring.reason)
    is_cut = n_run < len(trial.folds) and not trial.folds.leaves_one_out
    return (
        f"Ranked by {trial.scoring.label}{reason}. {MEANINGS.get(best.metric, '')}".rstrip()
        + f" Scored by {best.method}"
        + f"; the budget allowed {n_run} of the {len(trial.folds)} splits" * is_cut
        + f". The baseline {best.baseline_description}."
    )


def _remarks(result: "Comparison") -> list[str]:
    remarks = ["* Dropped as a clear loser, and so scored on only some folds."] * bool(
        result.dropped
    )
    if result.blend and result.best_name != BLEND:
        remarks.append(f"The blend is {_recipe(result)}.")
    for reason in dict.fromkeys(result.skipped.values()):
        names = [name for name, own in result.skipped.items() if own == reason]
        remarks.append(f"Skipped {', '.join(names)}: {reason}.")
    remarks += [f"{name} failed: {error}" for name, error in result.errors.items()]
    for name in result.finalists:
        one = result.evaluations[name]
        notes = one.notes if name == result.best_name else filter(None, [one.caveat])
        remarks += [f"{name}: {note}" for note in notes]
    return remarks


def _leaderboard(result: "Comparison") -> Figure:
    """A hopeless score would squeeze the others into a corner, so it is left to the table."""
    best = result.winner
    floor = best.baseline - abs(best.score - best.baseline) - 0.1 * abs(best.baseline)
    shown = {
        name: one
        for name, one in result.evaluations.items()
        if one.score >= floor or name == result.best_name
    }
    low, high = zip(*(one.interval for one in shown.values()), strict=True)
    return Figure(
        "Scores and 95% intervals",
        [Bars("", [one.score for one in shown.values()], low, high, as_dots=True)],
        Axis(best.trial.scoring.label),
        Axis(names=[name + " *" * (name in result.dropped) for name in shown]),
    )


def ranking(result: "Comparison") -> Step:
    texts = map(Text, [_method(result), *_remarks(result)])
    return Step("Ranking", [_ranking_table(result), *texts, _leaderboard(result)])


def first_screen(result: "Comparison") -> Working:
    metrics: Any = result.winner.metrics
    is_classes = result.task == "classification"
    figures: list[Block] = (
        metric_views.class_figures if is_classes else metric_views.amount_figures
    )(metrics)
    steps = [ranking(result), Step("What the best gets wrong", figures)]
    return Working(subject(result.winner), headlines(result), steps)
