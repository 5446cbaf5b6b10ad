"""Support vector machines: kernel values, and the solver of the dual problem."""
