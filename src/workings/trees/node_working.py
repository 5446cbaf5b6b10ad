"""The working at one node: the engine scores its columns again, and this says what it found."""

import numpy as np

from workings.base.split_words import level_tests, threshold_tests
from workings.engines.compiling import Array
from workings.engines.trees import records
from workings.engines.trees.choice import AVERAGE_GAIN_SLACK
from workings.engines.trees.grower import Grower, examine, make_entries
from workings.engines.trees.nodes import SPREAD, STOP
from workings.engines.trees.statistics import Statistics
from workings.engines.trees.thresholds import lower_to_training_values, threshold_between
from workings.notices import counted
from workings.steps.blocks import Block, Text, left_out
from workings.table.training import TrainingData
from workings.trees.fitting import TreeFit
from workings.trees.gain_working import GainWriter, Split
from workings.trees.printing import Wording

_MOST_COLUMNS_WORKED, _MOST_COLUMNS_TABLED = 5, 20


class NodeWorker:
    def __init__(self, wording: Wording, data: TrainingData, fit: TreeFit) -> None:
        self.wording, self.data, self.fit, self.rules = wording, data, fit, fit.problem.rules
        # Textbooks name the commonest class first.
        self.class_order = np.argsort(-fit.grown.statistics.values[0], kind="stable")
        is_like_id3 = self.rules["multiway"] and not self.rules["gain_ratio"] and data.n_classes
        self.shows_chi_squared = is_like_id3 or any(stage.method == "chi2" for stage in fit.stages)

    def blocks(self, node: int, masses: Array) -> list[Block]:
        """`masses` says how much of each training row is at the node."""
        tree = self.fit.grown
        if not masses.any():
            return [Text(f"No rows, so a leaf that follows its parent: {self._predicts(node)}.")]
        found = examine(self.fit.problem, make_entries(self.fit.problem, masses))
        if found.node["impurity"] <= 0:
            rows = counted(found.node["mass"], "row")
            return [Text(f"{rows}, all alike: a leaf that predicts {self._predicts(node)}.")]
        writer = GainWriter(self.wording, self.rules, found.node, self.class_order)
        whole = self._statistics(masses, np.zeros(len(masses), int), 1)
        blocks: list[Block] = [writer.impurity("", whole, 0, writer.node_impurity)]
        if len(tree.path_to(node)) > self.rules["max_depth"]:
            return [*blocks, self._leaf(node, "The depth limit is reached")]
        chosen = -1 if tree.is_leaf[node] else int(tree.arrays.nodes["column"][node])
        blocks += self._comparison(found, writer, masses, chosen)
        if chosen < 0:
            return [*blocks, self._leaf(node, self._reason_to_stop(found))]
        return [*blocks, Text(self._reason_to_choose(found, chosen))]

    def _predicts(self, node: int) -> str:
        return self.wording.prediction(self.fit.grown.outputs[node])

    def _leaf(self, node: int, reason: str) -> Text:
        outputs = self.fit.grown.outputs[node]
        tie = ", the first of the tied classes" if (outputs == outputs.max()).sum() > 1 else ""
        return Text(f"{reason}, so this is a leaf that predicts {self._predicts(node)}{tie}.")

    def _statistics(self, masses: Array, branches: Array, n_branches: int) -> Statistics:
        weights, values = np.bincount(branches, masses, n_branches), self.data.target.values
        if n_classes := self.data.n_classes:
            counts = np.bincount(branches * n_classes + values, masses, n_branches * n_classes)
            return Statistics(weights, counts.reshape(n_branches, -1), np.arange(n_branches))
        totals = np.where(weights > 0, weights, 1)
        means = np.bincount(branches, masses * values, n_branches) / totals
        squares = np.bincount(branches, masses * (values - means[branches]) ** 2, n_branches)
        return Statistics(weights, np.stack([means, squares / totals], 1), np.arange(n_branches))

    def _split(self, found: Grower, column: int, masses: Array) -> Split:
        candidate = found.scratch.candidates[column]
        described = self.fit.problem.ranks.columns[column]
        values = self.data.table.by_column(slice(column, column + 1))[0]
        known, n_branches = values == values, int(candidate["n_branches"])
        missing = candidate["missing"] if candidate["saw_missing"] else STOP
        is_charged = bool(self.rules["c45_thresholds"] and not described["nominal"])
        if described["nominal"]:
            levels = found.scratch.levels[described["first_level"] :][: candidate["n_levels"]]
            branch_of = found.scratch.branch_of[described["first_level"] :]
            tests = level_tests(column, levels, branch_of[levels], n_branches, missing)
            branches = branch_of[np.where(known, values, 0).astype(int)]
        else:
            distinct = np.append(np.unique(values[known]), np.nan)
            low, high = distinct[candidate["below"]], distinct[candidate["above"]]
            split = threshold_between(low, high, column)
            if is_charged:
                lower_to_training_values(split, self.data.table.by_column)
            tests, branches = threshold_tests(split[0], missing), values > split[0]["value"]
        branches = np.where(known, branches, candidate["missing"])
        used = (masses > 0) & (branches != SPREAD)
        weights, tallies, _ = self._statistics(masses * used, branches * used, n_branches)
        filled = np.flatnonzero(weights)
        return Split(
            column,
            candidate,
            [tests[branch] for branch in filled],
            Statistics(weights[filled], tallies[filled], filled),
            self._statistics(masses * used, np.zeros(len(masses), int), 1),
            bool(missing == SPREAD),
            is_charged,
        )

    def _scores(self, found: Grower) -> Array:
        """What the columns are ranked by."""
        candidates = found.scratch.candidates
        if not self.rules["gain_ratio"]:
            return candidates["gain"] / found.node["mass"]
        information = candidates["split_information"]
        return candidates["gain"] / np.where(information > 0, information, 1)

    def _comparison(
        self, found: Grower, writer: GainWriter, masses: Array, chosen: int
    ) -> list[Block]:
        statuses, scores = found.scratch.candidates["status"], self._scores(found)
        scored = np.flatnonzero((statuses == records.USABLE) | (statuses == records.NO_GAIN))
        if not len(scored):
            return []
        ranked = sorted(scored.tolist(), key=lambda column: (column != chosen, -scores[column]))
        splits = [self._split(found, c, masses) for c in sorted(ranked[:_MOST_COLUMNS_TABLED])]
        worked = [split for split in splits if split.column in ranked[:_MOST_COLUMNS_WORKED]]
        return [
            *(
                block
                for split in worked
                for block in writer.formulas(split, split.column == chosen)
            ),
            *left_out(len(splits), len(worked), "calculations, those of the weakest columns"),
            writer.table(splits, self.fit.rows_per_mass if self.shows_chi_squared else None),
            *left_out(len(ranked), len(splits), "columns, the weakest"),
        ]

    def _reason_to_choose(self, found: Grower, chosen: int) -> str:
        name, candidates = self.wording.schema.name, found.scratch.candidates
        if self.rules["columns_tried"] < self.rules["n_columns"]:
            return f"Split on {name(chosen)}, the best of the columns drawn for this node."
        rivals, sentences = np.flatnonzero(candidates["status"] == records.USABLE), []
        if self.rules["gain_ratio"]:
            gains = candidates["gain"] / found.node["mass"]
            averaged = rivals[self.fit.problem.ranks.columns["in_average"][rivals]]
            average = gains[averaged].mean()
            has_negative = (candidates["status"] == records.NO_GAIN).any()
            which = " that are not negative" if has_negative else ""
            sentences.append(
                f"Only columns that reach {average:.4f}, the average of the gains{which}, compete."
            )
            rivals = rivals[gains[rivals] >= average - AVERAGE_GAIN_SLACK]
        scores, tolerance = self._scores(found), found.node["tolerance"] / found.node["mass"]
        tied = [name(c) for c in rivals.tolist() if abs(scores[c] - scores[chosen]) <= tolerance]
        if len(tied) > 1:
            names = ", ".join(tied[:5]) + ", …" * (len(tied) > 5)
            sentences.append(f"There is a tie between {names}, and the first column wins.")
        return " ".join([*sentences, f"Split on {name(chosen)}."])

    def _reason_to_stop(self, found: Grower) -> str:
        statuses = set(found.scratch.candidates["status"].tolist())
        if statuses == {records.UNTRIED}:
            return "There are too few rows to split"
        if statuses == {records.CONSTANT}:
            return "No column varies here"
        if statuses <= {records.CONSTANT, records.TOO_SMALL}:
            return "No split leaves enough rows in its branches"
        if self.rules["max_leaves"] and found.progress["nodes"] > 1:
            return "The limit on leaves was used up by better splits"
        return "No split gains enough"
