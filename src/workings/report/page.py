"""A result as one page that needs no script or network."""

from collections.abc import Sequence

import workings
from workings.steps.html import template
from workings.steps.working import Working


def render(result: Working, notes: Sequence[str], command: str, seed: int | None) -> str:
    return template("workings.report", "page.html").render(
        title=result.title,
        body=result.to_html(standalone=False),
        notes=notes,
        command=command,
        seed=seed,
        version=workings.__version__,
    )
