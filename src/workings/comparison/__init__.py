"""Trying every method that suits a table, and choosing one."""
