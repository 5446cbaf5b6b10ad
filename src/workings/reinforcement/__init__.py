"""Decision processes, and agents that learn to act in them."""
