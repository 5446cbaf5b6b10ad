"""How many rows learning needs, and which hypothesis to believe."""
