"""Bayes' rule, as a `Working`."""

from collections.abc import Sequence

import numpy as np

from workings.bayes.posterior import log_of
from workings.engines.compiling import Array
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import Expression, Number, call, chain
from workings.steps.figures import Axis, Bars, Figure
from workings.steps.working import Working
from workings.theory.updating import Update, leaders

_MOST_HYPOTHESES, _MOST_FACTORS, _MOST_UPDATES, _MOST_LABELS = 8, 12, 10, 8
_LARGEST_LOG = 600  # Past this, a product would soon underflow or overflow.


def bayes_working(names: Sequence[str], update: Update, last: Sequence[Step]) -> Working:
    shown, n_seen = _shown(update), len(update.observations.order)
    conventions = ["P(h | D) = P(h)·P(D | h)/P(D), for hypothesis h and data D."]
    conventions += ["Observations are independent, given the hypothesis."] * (n_seen > 1)
    steps = []
    if n_seen:
        logs = np.append(update.log_joints[shown], update.log_likelihoods[shown])
        in_logs = len(update.observations.outcomes) > _MOST_FACTORS or bool(
            (np.abs(logs[np.isfinite(logs)]) > _LARGEST_LOG).any()
        )
        steps += (_log_steps if in_logs else _product_steps)(names, update, shown)
    if n_seen > 1:
        steps.append(_history_step(names, update, shown))
    steps.append(_choice_step(names, update, shown))
    title = f"Bayes' rule for {counted(len(names), 'hypothesis', 'hypotheses')}"
    title += f" and {counted(n_seen, 'observation')}" * bool(n_seen)
    return Working(title, [*conventions, "A tie goes to the first."], [*steps, *last], decimals=4)


def _shown(update: Update) -> list[int]:
    return largest(update.log_joints, _MOST_HYPOTHESES)


def _finely(value: float) -> Number:
    """A small product, with enough digits to check the quotient that it goes into."""
    return Number(value, extra=2)


def _with_rest(terms: Sequence[Expression], values: Array, shown: Sequence[int]) -> Expression:
    """A sum, with one last term for all the hypotheses that are not shown."""
    rest = [Number(float(np.delete(values, shown).sum()))] * (len(values) > len(shown))
    return chain("+", [*terms, *rest])


def _product_steps(names: Sequence[str], update: Update, shown: Sequence[int]) -> list[Step]:
    seen, joints = update.observations, np.exp(update.log_joints)
    evidence = _finely(np.exp(update.log_evidence))
    likelihoods, products, posteriors = list[Block](), list[Block](), list[Block]()
    for at in shown:
        name, likelihood = names[at], _finely(np.exp(update.log_likelihoods[at]))
        factors = [
            Number(value) ** count if count > 1 else Number(value)
            for value, count in zip(seen.likelihoods[at], seen.counts.tolist(), strict=True)
        ]
        likelihoods.append(Formula(f"P(D | {name})", chain("*", factors), likelihood))
        prior, joint = Number(update.priors[at]), _finely(joints[at])
        products.append(Formula(f"P({name})·P(D | {name})", prior * likelihood, joint))
        posteriors.append(
            Formula(f"P({name} | D)", joint / evidence, Number(update.posteriors[at]))
        )
    total = _with_rest([_finely(joints[at]) for at in shown], joints, shown)
    if seen.outcomes[0] not in ("D", "d1"):
        tally = ", ".join(f"{n:,} × {o}" for o, n in zip(seen.outcomes, seen.counts, strict=True))
        likelihoods.insert(0, Text(f"D is {tally}."))
    return [
        Step("Likelihoods", likelihoods),
        Step("Prior times likelihood", [*products, Formula("P(D)", total, evidence)]),
        Step("Posteriors", posteriors),
    ]


def _log_steps(names: Sequence[str], update: Update, shown: Sequence[int]) -> list[Step]:
    seen, top = update.observations, Number(update.log_joints.max())
    products: list[Block] = [Text("The products are worked out as sums of natural logarithms.")]
    posteriors: list[Block] = []
    for at in shown:
        name, likelihood = names[at], Number(update.log_likelihoods[at])
        terms: Expression = likelihood
        if len(seen.outcomes) <= _MOST_FACTORS:
            pairs = zip(seen.counts.tolist(), seen.likelihoods[at], strict=True)
            terms = chain("+", (Number(count) * call("ln", value) for count, value in pairs))
        joint = Number(update.log_joints[at])
        products += [
            Formula(f"ln P(D | {name})", terms, likelihood),
            Formula(f"ln P({name}, D)", call("ln", update.priors[at]) + likelihood, joint),
        ]
        share = call("exp", joint - update.log_evidence)
        posteriors.append(Formula(f"P({name} | D)", share, Number(update.posteriors[at])))
    ratios = np.exp(update.log_joints - top.value)
    total = _with_rest([Number(ratios[at]) for at in shown], ratios, shown)
    note = "each P(h, D) over the largest"
    products.append(Formula("ln P(D)", top + call("ln", total), Number(update.log_evidence), note))
    return [Step("Prior times likelihood", products), Step("Posteriors", posteriors)]


def _history_step(names: Sequence[str], update: Update, shown: Sequence[int]) -> Step:
    seen = update.observations
    rows: list[list[Cell]] = [["prior", *map(Number, update.priors[shown])]]
    for count, outcome in enumerate(seen.order[:_MOST_UPDATES], 1):
        beliefs = update.after(count).posteriors[shown]
        rows.append([f"{count}: {seen.outcomes[outcome]}", *map(Number, beliefs)])
    table = Table(["after", *(names[at] for at in shown)], rows)
    blocks = [table, *left_out(len(seen.order), len(rows) - 1, "observations")]
    return Step("The posterior after each observation", blocks)


def _winner(what: str, names: Sequence[str], logs: Array) -> Text:
    first, *tied = leaders(logs)
    tie = f", tied with {counted(len(tied), 'other')}" * bool(tied)
    return Text(f"{what}: {names[first]}{tie}.")


def _choice_step(names: Sequence[str], update: Update, shown: Sequence[int]) -> Step:
    priors, posteriors = update.priors[shown], update.posteriors[shown]
    labels = [names[at] for at in shown]
    rows: list[list[Cell]] = [
        [label, Number(prior), Number(posterior)]
        for label, prior, posterior in zip(labels, priors, posteriors, strict=True)
    ]
    blocks: list[Block] = [
        Table(["hypothesis", "prior", "posterior"], rows),
        *left_out(len(names), len(shown), "hypotheses"),
        _winner("MAP hypothesis, with the largest P(h | D)", names, update.log_joints),
    ]
    if len(update.observations.order):
        what = "Maximum-likelihood hypothesis, with the largest P(D | h)"
        blocks.append(_winner(what, names, update.log_likelihoods))
    marks = [Bars("prior", priors), Bars("posterior", posteriors)]
    blocks.append(Figure("Belief before and after", marks, Axis("probability"), Axis(names=labels)))
    return Step("Which hypothesis", blocks)


def prediction_step(update: Update, labels: Sequence[str], votes: Array, totals: Array) -> Step:
    shown, posteriors = _shown(update), update.posteriors
    blocks: list[Block] = [Text("P(label | D) = Σ P(h | D)·P(label | h), over the hypotheses.")]
    for label in (chosen := largest(totals, _MOST_LABELS)):
        terms = [Number(posteriors[at]) * votes[at, label] for at in shown]
        total = _with_rest(terms, posteriors * votes[:, label], shown)
        blocks.append(Formula(f"P({labels[label]} | D)", total, Number(totals[label])))
    blocks += left_out(len(labels), len(chosen), "labels")
    blocks.append(_winner("Bayes-optimal prediction", labels, log_of(totals)))
    return Step("Prediction", blocks)
