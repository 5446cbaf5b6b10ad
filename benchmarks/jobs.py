"""What a job is. Each family's module lists its own, and `FAMILIES` names those modules."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from itertools import product

OURS = "workings"
FAMILIES = (
    "trees",
    "boosting",
    "bayes",
    "linear",
    "neural",
    "svm",
    "neighbours",
    "clustering",
    "anomalies",
    "reasons",
    "labelling",
    "reinforcement",
    "baskets",
    "features",
    "sequences",
    "ensembles",
    "fairness",
    "files",
)


@dataclass(frozen=True)
class Model:
    """`contenders` are import paths, ours first and then the peers, the usually fastest first.

    `settings` are parameters for all of them, and `own_settings` are by contender. `for_peer` wraps
    a peer, given the table, in the least preparation that it needs.
    """

    name: str
    contenders: Mapping[str, str]
    settings: Mapping[str, object] = field(default_factory=dict)
    own_settings: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    for_peer: Callable = lambda model, table: model
    times_every_peer: bool = False  # Where the fastest depends on the table.

    def build(self, contender, table):
        """Seeded, and on all cores."""
        model = imported(self.contenders[contender])(
            **self.settings | self.own_settings.get(contender, {})
        )
        usual = {"random_state": 0, "n_jobs": -1}
        model.set_params(**{name: usual[name] for name in usual.keys() & model.get_params()})
        return model if contender == OURS else self.for_peer(model, table)


@dataclass(frozen=True)
class Job:
    model: Model
    action: Callable  # Like those in actions.py.
    table: str
    form: str

    def __str__(self):
        action = self.action.__name__.replace("_", "-")
        return f"{self.model.name} {action}: {self.table} ({self.form})"


def against_scikit_learn(name, ours, theirs, for_peer):
    contenders = {OURS: f"workings.{ours}", "scikit-learn": f"sklearn.{theirs}"}
    return Model(name, contenders, for_peer=for_peer)


def jobs(models, actions, tables, forms=("array",)):
    return [Job(*parts) for parts in product(models, actions, tables, forms)]


def all_jobs():
    families = (import_module(f"benchmarks.{family}") for family in FAMILIES)
    return {str(job): job for family in families for job in family.JOBS}


def imported(path):
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)
