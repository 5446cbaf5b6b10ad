"""One offline page for a command's result."""
