"""Kernels and solvers for models whose score is w·x + b."""
