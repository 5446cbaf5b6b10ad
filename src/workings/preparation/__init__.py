"""Steps that change a table's columns before a model sees them."""
