"""Gradient boosting on histograms. The trees that it grows have the format of `engines.trees`."""
