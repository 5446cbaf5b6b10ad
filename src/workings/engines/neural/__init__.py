"""Feed-forward networks: the passes of backpropagation, and descent on their weights."""
