import numpy as np

from benchmarks.jobs import OURS, Model, imported, jobs


def read(job, contender, table, scratch):
    """Its quality is the share of columns that come back as they were written."""
    reader = imported(job.model.contenders[contender])
    frame = table.X.assign(target=table.y)
    frame.to_csv(scratch / "table.csv", index=False)
    frame.head(6000).to_csv(scratch / "start.csv", index=False)
    reader(scratch / "start.csv")
    return (
        lambda: reader(scratch / "table.csv"),
        lambda read: np.mean([np.array_equal(read[name], frame[name]) for name in frame]),
    )


_CSV = Model("CSV", {OURS: "workings.read_table", "pandas": "pandas.read_csv"})
JOBS = jobs([_CSV], (read,), ("mixed 50k×21", "mixed 500k×21"), ("pandas",))
