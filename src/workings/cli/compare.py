"""`workings compare`."""

from typing import Annotated, Any

import typer

from workings.cli import arguments, fair_options
from workings.cli.terminal import fit_progress, print_json, progress


@arguments.reads_a_file
def compare(
    file: arguments.File,
    target: arguments.Target,
    save: arguments.Save = None,
    report: arguments.Report = None,
    models: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="The methods to try. By default, all that suit the table."
        ),
    ] = None,
    metric: Annotated[
        str, typer.Option(metavar="NAME", help="Such as accuracy, f1, roc_auc or mae.")
    ] = "auto",
    positive: arguments.Positive = None,
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Finish the comparison in this time.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="By default 10, or 5 past 500 rows.")
    ] = None,
    group: arguments.Group = None,
    time: arguments.Time = None,
    lags: arguments.Lags = None,
    known: arguments.Known = None,
    fair: fair_options.Fair = None,
    gap: fair_options.Gap = None,
    max_gap: fair_options.MaxGap = None,
    task: arguments.TaskOption = None,
    seed: arguments.Seed = 0,
    as_json: arguments.Json = False,
    keep: arguments.Keep = None,
    weight: arguments.Weight = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Rank models by cross-validation, and save the best."""
    from workings.cli import inputs, outputs, splitting
    from workings.comparison import comparison
    from workings.comparison.catalogue import find_method

    outputs.check_outputs([save, report], file)
    names = None if models is None else inputs.split_list(models)
    uses_unlabelled = any(find_method(name).uses_unlabelled for name in names or ())
    lesson = inputs.read_lesson(
        file, reading, target, task, keep, weight, lags is not None, uses_unlabelled=uses_unlabelled
    )
    course = splitting.plan_course(lesson, group, time, lags, known)
    if request := fair_options.read_request(course.lesson, fair, gap, max_gap, positive):
        from workings.cli import fair_compare

        fair_compare.check(course.lesson)
    with progress("comparing") as tell:
        result = comparison.compare(
            course.lesson.X,
            course.lesson.y,
            names,
            task=lesson.task,
            cv=folds,
            scoring=metric,
            budget=budget,
            progress=tell,
            positive=positive,
            random_state=seed,
            **course.options,
        )
    if save is not None:
        course.save(result.best, save)
    fairness = request and fair_compare.study(result, course.lesson, request, budget is not None)
    if report is not None:
        with fit_progress(f"studying {result.best_name}"):
            document = result.report()
        outputs.write_report(report, fairness.added_to(document) if fairness else document, seed)
    if as_json:
        audited = {"fairness": fairness.to_dict()} if fairness else {}
        print_json({"columns": course.lesson.X.columns} | result.to_dict() | audited)
    else:
        print(fairness.added_to(result.document()) if fairness else result)
