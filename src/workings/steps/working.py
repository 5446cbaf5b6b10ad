"""A calculation, as data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from workings.steps import html, latex, markdown, text
from workings.steps.blocks import Formula, Step
from workings.steps.figures import Figure


@dataclass(frozen=True, repr=False)
class Working:
    """The steps behind a fit or a prediction. It prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    title : str
    conventions : sequence of str
        The choices that the numbers depend on, such as the log base and the tie rule.
    steps : sequence of Step
    decimals : int
        How finely numbers are printed. `to_dict` keeps them in full.

    Examples
    --------
    >>> import workings as wk
    >>> weather = wk.load_sample("weather")
    >>> working = wk.ID3Classifier().show_fit(weather.drop("play"), weather["play"])
    >>> first = working.formulas[0]
    >>> first.label, round(first.expression.evaluate(), 4)
    ('H(9 yes, 5 no)', 0.9403)
    """

    title: str
    conventions: Sequence[str]
    steps: Sequence[Step]
    decimals: int = 3

    @property
    def formulas(self) -> list[Formula]:
        return [block for step in self.steps for block in step.blocks if isinstance(block, Formula)]

    @property
    def figures(self) -> list[Figure]:
        return [block for step in self.steps for block in step.blocks if isinstance(block, Figure)]

    def plot(self) -> Any:
        """Draw the figures with Matplotlib, and return their axes."""
        from workings.steps.drawing import plot

        if not self.figures:
            raise ValueError("This result has no figure.")
        return plot(self.figures)

    def _without_figures(self) -> "Working":
        steps = [
            Step(step.title, blocks)
            for step in self.steps
            if (blocks := [block for block in step.blocks if not isinstance(block, Figure)])
        ]
        return replace(self, steps=steps)

    def to_text(self) -> str:
        return text.render(self._without_figures())

    def to_markdown(self) -> str:
        return markdown.render(self._without_figures())

    def to_latex(self, standalone: bool = True) -> str:
        """A document for pdflatex or, if not `standalone`, a part to put in one.

        The part needs the package amsmath.
        """
        return latex.render(self._without_figures(), standalone)

    def to_html(self, standalone: bool = True) -> str:
        """A page that needs no script or network or, if not `standalone`, an element for one."""
        return html.render(self, standalone)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for `json.dumps`."""
        steps = [step.to_dict() for step in self.steps]
        return {"title": self.title, "conventions": list(self.conventions), "steps": steps}

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html(standalone=False)
