"""Distances between rows, and the search for the nearest.

Points are a `frozen` float64 matrix of shape (rows, columns), in their own units, with NaN for a
gap. A `metrics.Metric` says how two are compared. From Python, use `pairwise` and `search.Index`.
In a kernel, use `measuring`: one pair at a time, or one row against a run of `panels.Panels`.
"""
