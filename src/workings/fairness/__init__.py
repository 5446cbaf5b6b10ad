"""Auditing predictions by group, and three remedies: before, in and after the fit."""
