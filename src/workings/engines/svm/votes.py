"""Count the results of contests between each pair of classes."""

from workings.engines.compiling import Array, kernel, unsigned


@kernel
def count_votes(leads: Array, votes: Array, total_leads: Array) -> None:
    """`leads` has a row for each pair (0, 1), (0, 2), …, (1, 2), …, and a column for each query.

    It is how far the pair's first class is ahead. A lead of 0 is a win for the first.
    """
    pair = 0
    for first in range(len(votes)):
        for second in range(first + 1, len(votes)):
            for query in range(leads.shape[1]):
                at = unsigned(query)
                lead = leads[unsigned(pair), at]
                votes[unsigned(first), at] += lead >= 0
                votes[unsigned(second), at] += lead < 0
                total_leads[unsigned(first), at] += lead
                total_leads[unsigned(second), at] -= lead
            pair += 1
