"""Answers that are ordinary Python values, and also carry their calculation."""

from typing import Any, Self

from workings.steps.working import Working


class Answer:
    """It compares and prints as the plain value. The calculation is in `working`."""

    working: Working

    def with_working(self, working: Working) -> Self:
        self.working = working
        return self

    def plot(self) -> Any:
        """Draw the working's figures with Matplotlib, and return their axes."""
        return self.working.plot()


class Amount(Answer, float):
    """A float with a `working`."""
