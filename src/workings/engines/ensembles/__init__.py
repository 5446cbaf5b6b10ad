"""AdaBoost: its row weights, and stumps on columns that are arranged once for all rounds."""
