"""The trellis of a hidden Markov model: sums over paths, the best path, and Baum-Welch."""
