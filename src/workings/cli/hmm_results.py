"""What `workings hmm` prints and writes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from workings.cli import outputs
from workings.cli.hmm_fitting import Fitted
from workings.cli.hmm_inputs import Data
from workings.cli.steps import Format
from workings.cli.terminal import notice, print_json
from workings.engines.compiling import Array
from workings.files.header import unused_name
from workings.files.writing import write_table
from workings.notices import counted, listed
from workings.sequences import summary
from workings.steps.expressions import json_number
from workings.steps.working import Working
from workings.table.columns import label_text, read_column
from workings.table.encoded import codes_in
from workings.table.schema import Column, Kind


@dataclass(frozen=True)
class Result:
    document: Working
    as_dict: Callable[[], dict[str, Any]]
    write: Callable[[Path], None]

    def deliver(
        self,
        output: Path | None,
        report: Path | None,
        working: Working | None,
        form: Format,
        seed: int | None = None,
    ) -> None:
        if output is not None:
            self.write(output)
        if report is not None:
            page = self.document
            if working is not None:
                conventions = [*page.conventions, *working.conventions]
                page = replace(page, conventions=conventions, steps=[*page.steps, *working.steps])
            outputs.write_report(report, page, seed)
        if form == Format.json:
            print_json(self.as_dict() if working is None else working.to_dict())
        else:
            print(getattr(working or self.document, f"to_{form.value}")().removesuffix("\n"))


def first_working(model: Any, data: Data) -> Working:
    if len(data.ids) > 1:
        notice(f"The working is for the first of the {len(data.ids):,} sequences.")
    return model.show_prediction(data.X[: int(data.lengths[0])])


def _write_table(table: pl.DataFrame, path: Path) -> None:
    write_table(table, path)
    notice(f"Wrote {counted(table.height, 'row')} to {path}.")


def _write_rows(data: Data, results: dict[str, pl.Series], path: Path) -> None:
    if data.found is None:
        ids = data.ids.gather(np.arange(len(data.ids)).repeat(data.lengths))
        _write_table(pl.DataFrame(data.X).insert_column(0, ids).with_columns(**results), path)
        return
    if data.order is not None:
        back = data.order.argsort()
        results = {name: column[back] for name, column in results.items()}
    outputs.write_beside(data.found, results, path)


def _state_column(model: Any, path: Array) -> pl.Series:
    """−1 is no state."""
    labels = model.states_
    names = list(map(label_text, labels)) if labels.dtype == object else labels.tolist()
    return pl.Series([*names, None]).gather(path)


def _path_name(data: Data) -> str:
    return "state" if data.states is None else f"predicted_{data.states.name}"


def _decoded(model: Any, data: Data) -> summary.Decoded:
    log_probability, path = model.decode_positions(data.X, data.lengths)
    states = list(map(label_text, model.states_.tolist()))
    ids = data.ids.head(summary.MOST_ROWS).cast(pl.String).to_list()
    return summary.Decoded(states, ids, data.bounds, path, log_probability)


def of_fit(fitted: Fitted, data: Data, with_path: bool) -> Result:
    model = fitted.model
    log_likelihood, bic = model.score(data.X, data.lengths), model.bic(data.X, data.lengths)
    decoded = _decoded(model, data) if with_path else None

    def as_dict() -> dict[str, Any]:
        tried = [{"states": k, "bic": value} for k, value in fitted.criteria.items()]
        scores = {"log_likelihood": json_number(log_likelihood), "bic": json_number(bic)}
        return summary.model_as_dict(model) | scores | {"tried": tried}

    def write(path: Path) -> None:
        assert decoded is not None
        _write_rows(data, {_path_name(data): _state_column(model, decoded.path)}, path)

    document = summary.fit_document(model, log_likelihood, bic, fitted.criteria, decoded)
    return Result(document, as_dict, write)


def of_scores(model: Any, data: Data) -> Result:
    logs = model.score_sequences(data.X, data.lengths)
    table = data.ids.to_frame()
    for name, values in (("length", data.lengths), ("log_likelihood", logs)):
        table.insert_column(
            table.width, pl.Series(unused_name(name, table.columns, "_new"), values)
        )

    def as_dict() -> dict[str, Any]:
        each = [
            {"id": name, "length": length, "log_likelihood": json_number(log)}
            for name, length, log in table.iter_rows()
        ]
        return {"log_likelihood": json_number(logs.sum()), "sequences": each}

    def name_of(place: int) -> str:
        return str(data.ids[place])

    document = summary.score_document(name_of, data.lengths, logs)
    return Result(document, as_dict, lambda path: _write_table(table, path))


def _accuracy(model: Any, truth: pl.Series, path: Array) -> tuple[int, int]:
    """How many states were right, of those that are known."""
    raw, own = read_column(truth), tuple(map(label_text, model.states_.tolist()))
    if raw.labels is None:
        raise ValueError(f"The column {truth.name!r} has no states to measure against.")
    codes = codes_in(Column(Kind.NOMINAL, own), list(map(label_text, raw.labels)))
    if np.isnan(codes).all():
        raise ValueError(f"{truth.name!r} holds none of the model's states, {listed(own, 8)}.")
    return int((np.append(codes, np.nan)[raw.values] == path).sum()), int((raw.values >= 0).sum())


def of_paths(model: Any, data: Data, with_probabilities: bool) -> Result:
    decoded = _decoded(model, data)
    shares = model.predict_proba(data.X, data.lengths) if with_probabilities else None
    accuracy = None if data.states is None else _accuracy(model, data.states, decoded.path)

    def as_dict() -> dict[str, Any]:
        states, each = _state_column(model, decoded.path).to_list(), []
        for name, start, stop in zip(data.ids, decoded.bounds, decoded.bounds[1:], strict=False):
            each.append({"id": name, "path": states[start:stop]})
            if shares is not None:
                has_path = decoded.path[start] >= 0
                each[-1]["probabilities"] = shares[start:stop].tolist() if has_path else None
        return {
            "states": model.states_.tolist(),
            "log_probability": json_number(decoded.log_probability),
            "accuracy": None if accuracy is None else accuracy[0] / accuracy[1],
            "sequences": each,
        }

    def write(path: Path) -> None:
        results = {_path_name(data): _state_column(model, decoded.path)}
        for label, column in zip(model.states_, () if shares is None else shares.T, strict=False):
            results[f"p_{label}"] = pl.Series(column, nan_to_null=True)
        _write_rows(data, results, path)

    return Result(summary.path_document(decoded, model.algorithm, accuracy, shares), as_dict, write)
