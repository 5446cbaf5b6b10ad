"""Frequent itemsets by intersecting bitsets, and the rules that follow from them."""
