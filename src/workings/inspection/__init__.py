"""Looking a table over before anything is learned from it."""
