"""The cyclic local search loop that refinement, scorecards and the general engine share."""

from collections.abc import Callable
from typing import TypeVar

State = TypeVar("State")


def find_local_optimum(
    state: State,
    count_positions: Callable[[State], int],
    find_improvement: Callable[[State, int], State | None],
    *,
    should_stop: Callable[[], bool] = lambda: False,
    start_index: int = 0,
    step: int = 1,
    retry_improved_index: bool = True,
) -> State:
    """Apply improving moves until a full cycle over the positions of `state` finds none.

    ``find_improvement(state, index)`` returns a strictly better state, or None. The index starts
    at `start_index` and advances by `step`, modulo ``count_positions(state)``. After an improvement
    it does not advance if `retry_improved_index` is true. `should_stop` is polled before each move.
    """
    index, n_without_improvement = start_index, 0
    while n_without_improvement < (n_positions := count_positions(state)) and not should_stop():
        index %= n_positions
        improved = find_improvement(state, index)
        if improved is None:
            n_without_improvement += 1
        else:
            state, n_without_improvement = improved, 0
        if improved is None or not retry_improved_index:
            index += step
    return state
