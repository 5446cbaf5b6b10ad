from benchmarks.actions import BOTH
from benchmarks.jobs import OURS, Model, jobs
from benchmarks.preparation import with_codes
from benchmarks.trees import classifier_jobs

_NAIVE = Model(
    "naive Bayes",
    {OURS: "workings.NaiveBayes", "scikit-learn": "sklearn.naive_bayes.GaussianNB"},
    for_peer=with_codes,
)
_MULTINOMIAL = Model(
    "multinomial NB",
    {OURS: "workings.MultinomialNB", "scikit-learn": "sklearn.naive_bayes.MultinomialNB"},
)
JOBS = [*classifier_jobs([_NAIVE]), *jobs([_MULTINOMIAL], BOTH, ("documents",))]
