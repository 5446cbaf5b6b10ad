"""The tree engine: one node format, one grower and one traversal for every kind of tree."""
