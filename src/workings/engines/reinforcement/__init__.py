"""Bellman backups and temporal-difference updates, on tables of states by actions."""
