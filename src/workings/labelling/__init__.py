"""Learning from few labels: labelling rows by a model, and choosing rows for a person to label."""
