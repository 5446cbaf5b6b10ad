"""Numbers and dates as ordered bins."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from workings.base.convergence import warn_unconverged
from workings.base.estimator import State
from workings.base.parameters import ARRAY, N_JOBS, NONE, Rule, one_of
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.engines.preparation.centres import MOST_ROUNDS
from workings.engines.preparation.cuts import Cuts, starts_of
from workings.notices import listed
from workings.preparation import bin_working
from workings.preparation.binning import Binning, bins_of
from workings.preparation.columns import Columns, position_of, positions_of
from workings.preparation.labels import bin_labels
from workings.preparation.transformer import COLUMN, COLUMNS, N_BINS, TableTransformer
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.encoding import learn_table, match_table
from workings.table.schema import Kind
from workings.table.subsets import schema_of
from workings.table.training import TrainingData, supervised

_USUAL_BINS = 5


def _are_seeds(value: Any) -> bool:
    is_list = ARRAY.accepts(value) and np.ndim(value) == 1
    return bool(is_list and N_BINS.accepts(len(value)) and len(set(value)) == len(value))


_SEEDS = Rule("a list of two or more different numbers", _are_seeds) | Rule(
    "a dictionary from columns to such lists",
    lambda seeds: (
        isinstance(seeds, dict)
        and all(COLUMN.accepts(column) and _are_seeds(own) for column, own in seeds.items())
    ),
)


class Discretizer(TableTransformer):
    """Replace numbers and dates by ordered bins. Other columns pass through, and gaps stay gaps.

    A value on a cut is in the lower bin, and the outer bins have no end.

    Parameters
    ----------
    n_bins : int, optional
        By default 5, or one for each seed. "mdl" finds the number itself.
    strategy : {"frequency", "width", "kmeans", "mdl"}, default="frequency"
        Equal numbers of rows, equal widths, around the centres of k-means, or where the classes
        of `y` change by enough to pay for a cut (Fayyad and Irani).
    seeds : list of numbers, or a dictionary of them by column, optional
        The first centres for "kmeans". By default, the middles of equal-width bins.
    columns : list of names or positions, optional
        By default, every column of numbers or dates.
    encode : {"auto", "labels", "ordinal"}, default="auto"
        Ordered labels in a frame, or the bins' numbers from 0. By "auto", a frame gets labels.
    n_jobs : int, optional

    Attributes
    ----------
    bin_edges_ : list of arrays
        For each column, its least value, its cuts and its greatest. Empty if it passes through.
    bin_labels_ : dict
        The labels of each column that is cut, by name.
    n_bins_ : array of shape (n_columns,)

    Examples
    --------
    >>> import workings as wk
    >>> wk.Discretizer(3).fit_transform({"age": [18, 25, 31, 47, 52, 80]})["age"].to_list()
    ['≤ 28', '≤ 28', '(28, 49.5]', '(28, 49.5]', '> 49.5', '> 49.5']
    """

    _rules = {  # noqa: RUF012
        "n_bins": NONE | N_BINS,
        "strategy": one_of("frequency", "width", "kmeans", "mdl"),
        "seeds": NONE | _SEEDS,
        "columns": NONE | COLUMNS,
        "encode": one_of("auto", "labels", "ordinal"),
        "n_jobs": N_JOBS,
    }
    _read_when_predicting = ("encode",)
    n_bins: int | None
    strategy: str
    seeds: Any
    columns: Any
    encode: str

    def __init__(
        self,
        n_bins: int | None = None,
        strategy: str = "frequency",
        *,
        seeds: Any = None,
        columns: Any = None,
        encode: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the cuts. Only "mdl" uses `y`, which must then be classes."""
        return super().fit(X, y, sample_weight)

    def _training_data(
        self, X: Any, y: Any, sample_weight: Any, extend: bool = False
    ) -> TrainingData:
        if self.strategy != "mdl":
            return super()._training_data(X, y, sample_weight)
        self.check_parameters()
        return supervised(learn_table(X, self._threads), y, sample_weight, "classification")

    def _chosen_positions(self) -> list[int]:
        schema, kinds = self.schema_, (Kind.CONTINUOUS, Kind.TIME)
        chosen: Any = range(schema.n_columns)
        if self.columns is not None:
            chosen = positions_of(self.columns, schema, "columns")
            if labelled := [schema.name(at) for at in chosen if schema[at].has_levels]:
                raise ValueError(f"In columns, {listed(labelled)} holds labels, not numbers.")
        return [at for at in chosen if at not in schema.special or schema[at].kind in kinds]

    def _seeds_by_position(self) -> dict[int, Array]:
        if self.seeds is None:
            return {}
        given = dict.fromkeys(self._positions, self.seeds)
        if isinstance(self.seeds, dict):
            given = {
                position_of(key, self.schema_, "seeds"): own for key, own in self.seeds.items()
            }
        for position, own in given.items():
            name = self.schema_.name(position)
            if position not in self._positions:
                raise ValueError(f"There are seeds for {name!r}, which is not being cut.")
            if self.n_bins not in (None, len(own)):
                raise ValueError(f"n_bins is {self.n_bins}, but {name!r} has {len(own)} seeds.")
        return {position: np.array(own, float) for position, own in given.items()}

    def _learn(self, data: TrainingData) -> Binning:
        if self.strategy != "kmeans":
            self._refuse_unused({"seeds": self.seeds}, "strategy='kmeans'")
        if self.strategy == "mdl":
            self._refuse_unused({"n_bins": self.n_bins}, "the strategies other than 'mdl'")
        self._positions = self._chosen_positions()
        n_bins, seeds = int(self.n_bins or _USUAL_BINS), self._seeds_by_position()
        binning = Binning(data, self.strategy, n_bins, seeds, self._threads)
        self._cuts = binning.all_cuts(self._positions)
        if names := list(map(self.schema_.name, sorted(binning.unsettled))):
            warn_unconverged(f"In {listed(names)}, centres still moved after {MOST_ROUNDS} rounds.")
        return binning

    @property
    def bin_edges_(self) -> list[Array]:
        edges = {at: self._cuts.edges(column) for column, at in enumerate(self._positions)}
        return [edges.get(at, np.empty(0)) for at in range(self.n_features_in_)]

    @property
    def n_bins_(self) -> Array:
        counts = np.zeros(self.n_features_in_, int)
        counts[self._positions] = np.diff(self._cuts.starts) + 1
        return counts

    @property
    def bin_labels_(self) -> dict[str, tuple[str, ...]]:
        return {
            self.schema_.name(at): bin_labels(self._cuts, column, self.schema_, at)
            for column, at in enumerate(self._positions)
        }

    def bins_encoded(self, table: Encoded) -> Array:
        """The number of each value's bin, for the columns that are cut."""
        return bins_of(table, self._positions, self._cuts, self._threads)

    def _bins(self, given: Columns) -> Array:
        """The other columns are not read, so new labels in them draw no warning."""
        schema, own = (
            schema_of(self.schema_, self._positions),
            given.picked(self._positions, may_share=True),
        )
        if not given.has_names:
            schema = replace(schema, names=None)
        table = match_table(own, schema, type(self).__name__, self._threads)
        return bins_of(table, range(schema.n_columns), self._cuts, self._threads)

    def transform(self, X: Any) -> Any:
        """A frame stays a frame of the same library, and an array an array."""
        given = self.own_columns(X, as_frame=self.encode == "labels")
        bins = self._bins(given) if self._positions else np.empty((given.n_rows, 0))
        if not given.is_frame and bins.shape[1] == self.n_features_in_:
            return bins
        columns: Any = bins.T
        if given.is_frame and self.encode != "ordinal":
            columns = map(given.ordered, columns, self.bin_labels_.values())
        made = dict(zip(self._positions, columns, strict=True))
        every = [made[at] if at in made else given[at] for at in range(self.n_features_in_)]
        return given.assembled(self.get_feature_names_out().tolist(), every)

    def saved_state(self) -> State:
        state = self._cuts._asdict()
        return {"counts": np.diff(state.pop("starts")).astype(float), **state}

    def restore_state(self, state: State) -> None:
        self._positions = self._chosen_positions()
        shape, total = (len(self._positions),), state["values"].size
        counts = saved_array(state, "counts", shape, 0)
        if (counts % 1).any() or counts.sum() != total:
            raise ValueError("its cuts do not match its columns")
        ends = (saved_array(state, key, shape) for key in Cuts._fields[1:3])
        parts = (saved_array(state, key, (total,)) for key in Cuts._fields[3:])
        self._cuts = Cuts(starts_of(counts.astype(np.int64)), *ends, *parts)
        for column in range(len(counts)):
            edges, limits = self._cuts.edges(column), self._cuts.limits[self._cuts.span(column)]
            if (edges[1:] < edges[:-1]).any() or (limits[1:] <= limits[:-1]).any():
                raise ValueError("its cuts are out of order")

    def _fit_working(self, data: TrainingData, record: Binning) -> Working:
        return bin_working.of_fit(record, self._positions)

    def _prediction_working(self, row: Encoded) -> Working:
        return bin_working.of_row(row, self._positions, self._cuts, self.bins_encoded(row)[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.strategy == "mdl"
        return tags
