"""Detectors of odd rows, values and windows, and the search for outliers that combines them."""
