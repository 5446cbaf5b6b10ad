"""Models made of other models, ours or scikit-learn's."""
