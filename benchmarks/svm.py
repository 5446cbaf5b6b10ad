from benchmarks.actions import BOTH, predict_one
from benchmarks.jobs import OURS, Model, jobs


def _model(name, has_intelex=True):
    peers = {"intelex": f"sklearnex.svm.{name}"} if has_intelex else {}
    contenders = {OURS: f"workings.{name}", **peers, "scikit-learn": f"sklearn.svm.{name}"}
    return Model(name, contenders)


_SVC = _model("SVC")
_SVR = _model("SVR")
_ONE_CLASS = _model("OneClassSVM", has_intelex=False)

JOBS = [
    *jobs([_SVC], BOTH, ("iris", "2k×20", "5k×500", "scaled spambase", "letter")),
    *jobs([_SVC], BOTH, ("20k×20",)),
    *jobs([_SVC], [predict_one], ("letter",)),
    *jobs([_SVR], BOTH, ("diabetes", "friedman 10k×10")),
    *jobs([_ONE_CLASS], BOTH, ("iris", "scaled spambase")),
]
