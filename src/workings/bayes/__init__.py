"""Bayes classifiers and densities."""
