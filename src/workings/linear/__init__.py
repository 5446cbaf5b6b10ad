"""Models whose score is w·x + b, and the maps that make them bend."""
