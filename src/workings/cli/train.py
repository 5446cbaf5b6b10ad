"""`workings train`."""

import warnings
from typing import Annotated, Any

import typer

from workings.cli import arguments, fair_options
from workings.cli.terminal import fit_progress, notice, print_json


@arguments.reads_a_file
def train(
    file: arguments.File,
    target: arguments.Target,
    save: arguments.Save = None,
    report: arguments.Report = None,
    method: Annotated[
        str | None,
        typer.Option(
            "--model", "-m", metavar="METHOD", help="Such as c45 or svm. By default, random-forest."
        ),
    ] = None,
    settings: arguments.Settings = None,
    positive: arguments.Positive = None,
    group: arguments.Group = None,
    time: arguments.Time = None,
    lags: arguments.Lags = None,
    known: arguments.Known = None,
    fair: fair_options.Fair = None,
    mitigate: fair_options.Mitigate = None,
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
    """Fit one model on all the rows, and save it."""
    from workings.cli import inputs, outputs, splitting
    from workings.comparison.catalogue import build_method, find_method
    from workings.evaluation.capacity import rows_per_parameter, scarcity_notice
    from workings.evaluation.plans import Plan, read_data
    from workings.evaluation.trial import Trial

    outputs.check_outputs([save, report], file)
    if positive is not None and report is None and not fair:
        raise ValueError("--positive is for --report or --fair.")
    method = method or ("logistic" if mitigate == "constraint" else "random-forest")
    wanted = task or find_method(method).only_task
    lesson = inputs.read_lesson(
        file,
        reading,
        target,
        wanted,
        keep,
        weight,
        lags is not None,
        uses_unlabelled=find_method(method).uses_unlabelled,
    )
    course = splitting.plan_course(lesson, group, time, lags, known)
    lesson, plan = (
        course.lesson,
        Plan(5, "auto", positive=positive, random_state=seed, **course.options),
    )
    data = read_data(lesson.X, lesson.y, [], lesson.task, plan)
    model = plain = inputs.configured(build_method(method, lesson.task, data), settings, seed)
    if (request := fair_options.read_request(lesson, fair, gap, max_gap, positive)) or mitigate:
        from workings.cli import fair_train

        model = fair_train.mitigated(plain, request, mitigate, (gap, max_gap) != (None, None), seed)
    with fit_progress(f"fitting {method}"):
        model.fit_encoded(data)
        score = model.score(lesson.X, lesson.y, lesson.weights)
    if scarcity := scarcity_notice(rows_per_parameter(model, data.n_rows)):
        notice(scarcity)
    if save is not None:
        course.save(model, save)
    if report is not None:
        from workings.comparison.dossier import of_one_model

        with fit_progress(f"studying {method}"):
            # It fits parts of the rows, whose groups are smaller than the model's own.
            warnings.filterwarnings("ignore", ".*too small to compare")
            document = of_one_model(method, model, data, plan)
            if request:
                trial = Trial(data, plan)
                document = fair_train.added_to(document, model, plain, trial, lesson.X, request)
        outputs.write_report(report, document, seed)
    if save is None:
        notice("The model was not saved. To keep it, add --save FILE.")
    metric = "accuracy" if data.n_classes else "r2"
    if as_json:
        summary = {"model": method, "task": lesson.task, "target": data.target.name}
        sizes = {"rows": data.n_rows, "columns": lesson.X.columns}
        remedy = {"fairness": fair_train.summary(model)} if request else {}
        print_json(summary | sizes | remedy | {"metric": metric, "training_score": score})
    else:
        _print_fit(method, model, data.n_rows, score)
        if request:
            print(f"\n{fair_train.outcome(model)}")


def _print_fit(method: str, model: Any, n_rows: int, score: float) -> None:
    from workings.notices import counted
    from workings.steps.blocks import printable

    what = f"{model._task} of {model.target_name_}"
    print(printable(f"Fitted {method} for {what}, on {counted(n_rows, 'row')}."))
    if hasattr(model, "labeled_iter_"):
        print(f"It also learned from its guesses for {counted(len(model.history_), 'row')}.")
    elif hasattr(model, "tree_"):
        print("", model.to_text(None if model.get_n_leaves() <= 40 else 3), "", sep="\n")
    elif hasattr(model, "summary"):
        print("", model.summary(), "", sep="\n")
    metric = "R²" if model._task == "regression" else "Accuracy"
    print(f"{metric} on those same rows: {score:.4f}. For new rows, see `workings compare`.")
