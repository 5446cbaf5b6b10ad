"""Dividing a table into segments: how many, whether they are real, and what sets each apart."""
