"""A random stream for kernels (SplitMix64). Each task owns its state, so threads share nothing."""

from workings.engines.compiling import Array, inline, kernel, subroutine, unsigned

_STEP = unsigned(0x9E3779B97F4A7C15)
_FIRST_MIXER = unsigned(0xBF58476D1CE4E5B9)
_SECOND_MIXER = unsigned(0x94D049BB133111EB)


@inline
def next_uniform(state: int) -> tuple[int, float]:
    """The next state, and a number in [0, 1)."""
    state += _STEP
    bits = (state ^ (state >> unsigned(30))) * _FIRST_MIXER
    bits = (bits ^ (bits >> unsigned(27))) * _SECOND_MIXER
    bits ^= bits >> unsigned(31)
    return state, (bits >> unsigned(11)) * 2.0**-53


@subroutine
def shuffle(items: Array, state: int) -> int:
    """Put the items in random order (Fisher and Yates), and return the next state."""
    for last in range(len(items) - 1, 0, -1):
        state, uniform = next_uniform(state)
        here, other = unsigned(last), unsigned(int(uniform * (last + 1)))
        items[here], items[other] = items[other], items[here]
    return state


@kernel
def reshuffle(items: Array, state: Array) -> None:
    """For Python to call. `state` holds one seed, which moves on."""
    state[0] = shuffle(items, state[0])
