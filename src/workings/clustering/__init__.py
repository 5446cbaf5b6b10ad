"""Clustering: k-means, k-medoids, hierarchies, mixtures, and measures of their quality."""
