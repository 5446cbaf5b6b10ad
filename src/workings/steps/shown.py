"""A result that prints as text, shows as HTML in a notebook, and plots."""

from abc import ABC, abstractmethod
from typing import Any

from workings.steps.working import Working


class Shown(ABC):
    """A dataclass that inherits this needs `repr=False`."""

    @abstractmethod
    def document(self) -> Working:
        """The result in words, tables and figures."""

    def plot(self) -> Any:
        """Draw the figures with Matplotlib, and return their axes."""
        return self.document().plot()

    def __repr__(self) -> str:
        return self.document().to_text()

    def _repr_html_(self) -> str:
        return self.document().to_html(standalone=False)
