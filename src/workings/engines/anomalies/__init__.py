"""Kernels of the anomaly detectors."""
