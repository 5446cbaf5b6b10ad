"""Nearest neighbours and kernel regression."""
