"""The length of a two-part message: a model, and then the corrections to its predictions."""

import numbers
from typing import Any

from workings.base.parameters import NONE, NOT_NEGATIVE, one_of, whole
from workings.steps.answers import Amount
from workings.steps.blocks import Block, Formula, Step, Text
from workings.steps.expressions import Number, call, chain
from workings.steps.figures import Axis, Bars, Figure
from workings.steps.working import Working
from workings.theory.arguments import refuse_unused
from workings.theory.codes import Code, exception_code, model_code, part, residual_code
from workings.theory.trained import train


class Length(Amount):
    """A float: the sum of `model_bits` and `exception_bits`. It has a `working`."""

    model_bits: float
    exception_bits: float


def description_length(
    model: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    model_bits: float | None = None,
    n_errors: int | None = None,
    n_rows: int | None = None,
    n_classes: int | None = None,
    exceptions: str = "subset",
) -> Length:
    """The bits for a model and its exceptions. On one table, the shorter message is preferred.

    Parameters
    ----------
    model, X, y : estimator, table and targets, optional
        A fitted model is used as it is, and otherwise a copy is fitted. A regressor's exceptions
        are its residuals.
    model_bits : float, optional
        Counted for a tree, a linear model or a network, unless given.
    n_errors, n_rows, n_classes : int, optional
        In place of a model and table. There are two classes unless you say otherwise.
    exceptions : {"subset", "list"}, default="subset"
        How e wrong rows of n are named: log₂(n + 1) + log₂(n choose e) bits, or e·log₂(n).

    Examples
    --------
    >>> import workings as wk
    >>> wk.description_length(model_bits=14, n_errors=7, n_rows=64, exceptions="list")
    56.0
    >>> weather = wk.load_sample("weather")
    >>> bits = wk.description_length(wk.ID3Classifier(), weather.drop("play"), weather["play"])
    >>> bits.model_bits, round(bits.exception_bits, 3)
    (19.0, 3.907)
    """
    if isinstance(model, numbers.Real):
        raise TypeError("Give typed numbers by name, as model_bits=, n_errors= and n_rows=.")
    one_of("subset", "list").check("exceptions", exceptions)
    (NOT_NEGATIVE if model is None else NOT_NEGATIVE | NONE).check("model_bits", model_bits)
    given = None if model_bits is None else Code("", [part("model", Number(float(model_bits)))])
    if model is None:
        refuse_unused("there is no model to judge", X=X, y=y)
        assert given is not None
        n_classes = 2 if n_classes is None else n_classes
        return _length("", given, *_typed_exceptions(n_errors, n_rows, n_classes, exceptions))
    refuse_unused("the table gives them", n_errors=n_errors, n_rows=n_rows, n_classes=n_classes)
    trained, name = train(model, X, y), type(model).__name__
    if (code := given or model_code(trained, X)) is None:
        raise ValueError(
            f"Bits are counted for trees, linear models and networks. For {name}, give model_bits."
        )
    if (classes := trained.target.classes) is not None:
        wrong = _typed_exceptions(
            trained.n_errors, trained.n_rows, max(len(classes), 2), exceptions
        )
        return _length(f" of {name}", code, *wrong)
    if exceptions != "subset":
        refuse_unused("a regressor has residuals, not wrong rows", exceptions=exceptions)
    return _length(f" of {name}", code, residual_code(trained), None)


def _typed_exceptions(
    n_errors: Any, n_rows: Any, n_classes: Any, kind: str
) -> tuple[Code, Formula]:
    """Their code, and the cost of sending every label instead."""
    whole(0).check("n_errors", n_errors)
    whole(1).check("n_rows", n_rows)
    whole(2).check("n_classes", n_classes)
    if n_errors > n_rows:
        raise ValueError(f"There cannot be {n_errors:,} errors in {n_rows:,} rows.")
    plain = part("with no model", Number(int(n_rows)) * call("log2", int(n_classes)), "every label")
    return exception_code(int(n_errors), int(n_rows), int(n_classes), kind), plain


def _code_step(title: str, code: Code) -> Step:
    blocks: list[Block] = [*[Text(code.explanation)] * bool(code.explanation), *code.parts]
    if len(code.parts) > 1:
        terms = chain("+", (one.result for one in code.parts))
        blocks.append(Formula(title.lower(), terms, Number(code.bits)))
    return Step(title, blocks)


def _length(whose: str, model: Code, exceptions: Code, plain: Formula | None) -> Length:
    length = Length(model.bits + exceptions.bits)
    length.model_bits, length.exception_bits = model.bits, exceptions.bits
    total = Formula("total", Number(model.bits) + exceptions.bits, Number(float(length)))
    bars = {"model": model.bits, "exceptions": exceptions.bits, "total": float(length)}
    blocks: list[Block] = [total]
    if plain is not None:
        bars[plain.label] = plain.result.value
        verdict = "shortens" if length < plain.result.value else "does not shorten"
        blocks += [plain, Text(f"The model {verdict} the message.")]
    marks = [Bars("", list(bars.values()))]
    blocks.append(Figure("The message's parts", marks, Axis("bits"), Axis(names=list(bars))))
    steps = [
        _code_step("Model", model),
        _code_step("Exceptions", exceptions),
        Step("Total", blocks),
    ]
    conventions = [
        "The receiver has the rows, and needs their targets. Lengths are in bits, not rounded up."
    ]
    return length.with_working(Working(f"Description length{whose}", conventions, steps))
