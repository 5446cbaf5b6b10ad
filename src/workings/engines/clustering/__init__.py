"""Kernels for k-means, k-medoids, hierarchies and mixtures."""
