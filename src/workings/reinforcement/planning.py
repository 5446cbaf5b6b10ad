"""Dynamic programming: values and policies from a known model."""

from typing import Any

from workings.reinforcement import solving
from workings.reinforcement.environments import is_environment
from workings.reinforcement.mdp import MDP
from workings.reinforcement.plan import Plan
from workings.reinforcement.policies import policy_chances


def _model_of(world: Any) -> MDP:
    if isinstance(world, MDP):
        return world
    if not is_environment(world):
        raise TypeError(f"Planning needs an MDP or an environment, not a {type(world).__name__}.")
    return MDP.from_gymnasium(world)


def value_iteration(
    world: Any,
    *,
    tol: float = solving.TOLERANCE,
    max_iter: int = solving.MOST_SWEEPS,
    n_sweeps: int | None = None,
) -> Plan:
    """The best values and policy, by repeating V(s) ← max over a of Σ p·(r + γ·V(s')).

    Parameters
    ----------
    world : MDP, or a Gymnasium environment or id that publishes its model
    tol : float, default=1e-10
        The error to stop at, relative to the largest value.
    max_iter : int, default=100000
        Reaching so many sweeps gives a warning.
    n_sweeps : int, optional
        Make just so many sweeps from 0, which gives the values with so many steps to go.

    Examples
    --------
    >>> import workings as wk
    >>> plan = wk.value_iteration(wk.MDP.named("four-by-three"))
    >>> plan.act((2, 0)), round(plan.value((2, 0)), 3)
    ('up', 0.705)
    """
    if n_sweeps is not None and max_iter != solving.MOST_SWEEPS:
        raise ValueError("Give max_iter or n_sweeps, not both.")
    return Plan(tol=tol, max_iter=max_iter, n_sweeps=n_sweeps).solve(_model_of(world), None)


def policy_iteration(world: Any, policy: Any = None, *, max_iter: int = 10_000) -> Plan:
    """The best values and policy, by turns evaluating a policy and making it greedy.

    Parameters
    ----------
    world : MDP, or a Gymnasium environment or id that publishes its model
    policy : optional
        The first policy, as for `policy_evaluation`. By default it heads for the nearest end.
    max_iter : int, default=10000
        Reaching so many rounds gives a warning.

    Examples
    --------
    >>> import workings as wk
    >>> wk.policy_iteration(wk.MDP.named("cliff")).value((3, 0))
    -13.0
    """
    world = _model_of(world)
    chances = None if policy is None else policy_chances(policy, world.space, world.allowed)
    return Plan(method=solving.POLICY_ITERATION, max_iter=max_iter).solve(world, chances)


def policy_evaluation(world: Any, policy: Any = None, *, n_sweeps: int | None = None) -> Plan:
    """A policy's values, which solve V(s) = Σ π(a | s)·Σ p·(r + γ·V(s')).

    Parameters
    ----------
    world : MDP, or a Gymnasium environment or id that publishes its model
    policy : optional
        A dictionary or function from each state to an action, or to ``{action: probability}``; a
        list of actions; probabilities of shape (states, actions); or a fitted agent or plan.
        By default every action is equally likely.
    n_sweeps : int, optional
        Make so many sweeps from 0, instead of solving the equations.

    Examples
    --------
    >>> import workings as wk
    >>> (6 * wk.policy_evaluation(wk.MDP.named("random-walk")).values_[:5]).round(9)
    array([1., 2., 3., 4., 5.])
    """
    world = _model_of(world)
    plan = Plan(method=solving.POLICY_EVALUATION, n_sweeps=n_sweeps)
    return plan.solve(world, policy_chances(policy, world.space, world.allowed))
