"""Tables: reading them, learning their columns, and encoding them for the engines."""
