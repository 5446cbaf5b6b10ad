"""Kernels that cut numbers into bins, and score columns against a target."""
