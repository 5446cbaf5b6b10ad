"""`workings rules`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from workings.cli import arguments


class LayoutName(StrEnum):
    auto = "auto"
    baskets = "baskets"
    pairs = "pairs"
    one_hot = "one-hot"
    nominal = "nominal"


class Kind(StrEnum):
    all = "all"
    closed = "closed"
    maximal = "maximal"


class Measure(StrEnum):
    lift = "lift"
    confidence = "confidence"
    support = "support"
    conviction = "conviction"


def _option(metavar: str, help: str, *flags: str, **limits: Any) -> Any:
    return typer.Option(*flags, metavar=metavar, help=help, show_default=False, **limits)


@arguments.reads_a_file
def rules(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="Baskets, saved rules, - for standard input, or sample:NAME."
        ),
    ],
    min_support: Annotated[
        str | None,
        _option(
            "SHARE",
            "Such as 0.02, 2% or 50 baskets. By default, one that gives enough rules.",
            "--min-support",
            "--support",
            "-s",
        ),
    ] = None,
    min_confidence: Annotated[
        str | None,
        _option(
            "SHARE",
            "Such as 0.8 or 80%. By default, 0.5.",
            "--min-confidence",
            "--confidence",
            "-c",
        ),
    ] = None,
    min_lift: Annotated[float | None, _option("X", "Drop rules with less lift.", min=0)] = None,
    max_size: Annotated[int | None, _option("N", "The most items in a set or rule.", min=1)] = None,
    max_consequent: Annotated[
        int | None, _option("N", "The most items that a rule leads to.", min=1)
    ] = None,
    max_results: Annotated[
        int | None, _option("N", "Refuse to find more. By default, ten million.", min=1)
    ] = None,
    layout: Annotated[
        LayoutName | None, typer.Option(help="How the file holds its baskets.")
    ] = None,
    basket: Annotated[
        str | None, _option("COLUMN", "The column that names each row's basket.")
    ] = None,
    item: Annotated[str | None, _option("COLUMN", "The column of items.")] = None,
    recommend: Annotated[
        str | None, _option("ITEMS", "Suggest what to add to this basket, such as bread,jam.")
    ] = None,
    itemsets: Annotated[
        Kind | None, typer.Option(help="List these itemsets, and not rules.")
    ] = None,
    steps: Annotated[bool, typer.Option("--steps", help="Print the working.")] = False,
    sort: Annotated[
        Measure | None, typer.Option(help="The order of the rules. By default, lift.")
    ] = None,
    top: Annotated[
        int | None,
        _option("N", "How many to print. By default 20, 5 suggestions, or all as JSON.", min=1),
    ] = None,
    output: Annotated[
        Path | None, _option("FILE", "Write every result as a table.", "--output", "-o")
    ] = None,
    save: Annotated[Path | None, _option("FILE", "Save the rules, to use as FILE later.")] = None,
    report: arguments.Report = None,
    as_json: arguments.Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Find items that go together, and suggest what to add to a basket."""
    from workings.cli.rules_request import Request

    mining = {
        "min_support": min_support,
        "min_confidence": min_confidence,
        "min_lift": min_lift,
        "max_size": max_size,
        "max_consequent": max_consequent,
        "max_results": max_results,
        "layout": layout and str(layout),
        "basket": basket,
        "item": item,
    }
    Request(
        file,
        {name: value for name, value in mining.items() if value is not None},
        reading,
        recommend,
        itemsets and str(itemsets),
        steps,
        sort and str(sort),
        top,
        output,
        save,
        report,
        as_json,
    ).answer()
