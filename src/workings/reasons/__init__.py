"""What each column added to a prediction."""
