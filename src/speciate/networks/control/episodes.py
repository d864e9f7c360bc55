"""A Gymnasium environment as a fitness function for networks."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from speciate.compiled.arrays import FloatArray
from speciate.compiled.threads import PerThread
from speciate.engine.optimize import maximize
from speciate.engine.result import Result
from speciate.errors import InputError, check_count, check_number, import_extra
from speciate.networks.flat import forward_rows
from speciate.networks.network import MAX_UNITS, Network
from speciate.networks.weights import Weights, check_fit
from speciate.networks.wiring.space import Wirings
from speciate.spaces.space import Space

_TRAINING, _UNSEEN = 0, 1
_FEWEST, _WITHOUT_TARGET, _TO_PASS = 5, 20, 100
_CAUTION = 0.5  # in deviations. Less lets through policies that now and then fail badly
_UNBOUNDED = 1e6  # environments often write a huge number where they mean no bound
_SURVEY_STEPS = 2000
_LEAST_SHARE = 0.05  # of a value's range: random play may never move it


def _gymnasium() -> Any:
    return import_extra("gymnasium", "control", "Environments need Gymnasium")


def _cautious(rewards: list[float]) -> float:
    return float(np.mean(rewards) - _CAUTION * np.std(rewards))


class Episodes:
    """A fitness to maximise: the reward that a network earns in a Gymnasium environment.

    Every network meets the same episodes. The fitness is their mean reward less half a deviation.
    While that is at the `target`, more are played, up to 100, so that luck cannot end a search.

    Args:
        environment: A registered name, or a function that makes an environment.
        episodes: The fewest to play: by default 5, or 20 if there is no target.
        target: The mean reward that solves the task. By default the registered threshold.
        max_steps: The longest episode. By default the registered limit.
        seed: Picks the episodes.
    """

    def __init__(
        self,
        environment: str | Callable[[], Any],
        *,
        episodes: int | None = None,
        target: float | None = None,
        max_steps: int | None = None,
        seed: int = 0,
    ) -> None:
        gymnasium = _gymnasium()
        if not (isinstance(environment, str) or callable(environment)):
            raise InputError(
                f"The environment must be a name, or a function that makes one, not {environment}."
            )
        try:
            made = gymnasium.make(environment) if isinstance(environment, str) else environment()
        except gymnasium.error.Error as error:
            raise InputError(f"Gymnasium cannot make the environment: {error}") from error
        if not isinstance(made, gymnasium.Env):
            raise InputError(f"The function must return an environment, not {made!r}.")
        # Worker processes get the whole specification, since they may not know the name.
        registered = functools.partial(gymnasium.make, made.spec)
        make = registered if isinstance(environment, str) else environment
        self._environments = PerThread(make, made)  # threads that shared one would mix episodes
        target = getattr(made.spec, "reward_threshold", None) if target is None else target
        self.target = None if target is None else check_number("target", target)
        if max_steps is None and not (max_steps := getattr(made.spec, "max_episode_steps", None)):
            raise InputError("The environment has no limit on its steps, so give max_steps.")
        self.max_steps = check_count("max_steps", max_steps)
        usual = _WITHOUT_TARGET if target is None else _FEWEST
        self.episodes = check_count("episodes", usual if episodes is None else episodes, 1, 10**6)
        self.seed = check_count("seed", seed, 0)
        self._actions = made.action_space
        self.outputs = self._count_outputs(gymnasium.spaces)
        self._flatten = functools.partial(gymnasium.spaces.flatten, made.observation_space)
        self._centre, self._gain = self._scaling(gymnasium.spaces)
        self.inputs = len(self._centre)

    def _count_outputs(self, spaces: Any) -> int:
        actions = self._actions
        if isinstance(actions, spaces.Discrete):
            return int(actions.n)
        if isinstance(actions, spaces.Box) and actions.dtype.kind == "f" and actions.is_bounded():
            return int(actions.low.size)
        raise InputError(f"The actions must be Discrete or a bounded Box of floats, not {actions}.")

    def _scaling(self, spaces: Any) -> tuple[FloatArray, FloatArray]:
        """A centre and a gain for each observed value, so that it is about 1 under random play.

        Bounds alone would not do: they are often far wider than any value that matters.
        """
        observations = self._environments.get().observation_space
        if not observations.is_np_flattenable:
            raise InputError(f"The observations must have a fixed size, unlike {observations}.")
        box = spaces.flatten_space(observations)
        check_count("The number of values observed", box.low.size, 1, MAX_UNITS // 2)
        low, high = box.low.astype(np.float64), box.high.astype(np.float64)
        bounded = (low > -_UNBOUNDED) & (high < _UNBOUNDED) & (low < high)
        low, high = np.where(bounded, low, -1.0), np.where(bounded, high, 1.0)
        centre, reach = (low + high) / 2, (high - low) / 2
        size = np.sqrt(np.square(self._survey() - centre).mean(axis=0))
        return centre, 1 / np.maximum(size, np.where(bounded, _LEAST_SHARE * reach, 1.0))

    def _survey(self) -> FloatArray:
        """Observations under random actions, one a row."""
        seen: list[Any] = []

        def wander(observation: Any) -> Any:
            if len(seen) < _SURVEY_STEPS:
                seen.append(self._flatten(observation).astype(np.float64))
            return self._actions.sample()

        self._actions.seed(0)  # not `seed`, so that a network means the same under every seed
        while len(seen) < _SURVEY_STEPS:
            self._play(wander, 2 * len(seen) + _TRAINING)
        if not np.isfinite(seen).all():
            raise InputError("The environment gave an observation that is not finite.")
        return np.array(seen)

    @functools.cached_property
    def space(self) -> Weights:
        """The default networks for this environment."""
        return Weights(self.inputs, self.outputs)

    def policy(self, network: Network) -> Callable[[Any], Any]:
        """The network as a function from an observation, as the environment gives it, to an action.

        The largest output picks a discrete action. For a box, -1 and 1 stand for its bounds, or 0
        and 1 if the unit is a sigmoid.
        """
        check_fit(network, self.inputs, self.outputs)
        flat, values = network.flat, np.empty(network.units)
        flatten, centre, gain, actions = self._flatten, self._centre, self._gain, self._actions
        row, results = np.empty((1, self.inputs)), np.empty((1, self.outputs))

        def respond(observation: Any) -> FloatArray:
            np.multiply(flatten(observation) - centre, gain, out=row[0])
            if not forward_rows(*flat, row, values, results):
                raise InputError(f"The network has no finite answer to {observation}.")
            return results

        if isinstance(actions, _gymnasium().spaces.Discrete):
            return lambda observation: int(actions.start + respond(observation).argmax())
        low, high = actions.low.ravel(), actions.high.ravel()
        floor = np.where(np.array(network.activations[-self.outputs :]) == "sigmoid", 0.0, -1.0)
        slope = (high.astype(np.float64) - low) / (1 - floor)
        offset, shape, dtype = low - slope * floor, actions.shape, actions.dtype

        def act(observation: Any) -> Any:
            action = np.minimum(np.maximum(respond(observation) * slope + offset, low), high)
            return action.astype(dtype).reshape(shape)

        return act

    def _play(self, policy: Callable[[Any], Any], seed: int) -> float:
        environment, total = self._environments.get(), 0.0
        observation, _ = environment.reset(seed=seed)
        for _ in range(self.max_steps):
            observation, reward, ended, cut_short, _ = environment.step(policy(observation))
            total += float(reward)
            if ended or cut_short:
                break
        return total

    def _episode(self, number: int, use: int) -> int:
        """The seed of an episode: even for training, and odd for scoring."""
        return 2 * ((self.seed << 32) + number) + use

    def __call__(self, network: Network) -> float:
        """The fitness of a network."""
        policy, rewards = self.policy(network), list[float]()
        while len(rewards) < self.episodes or (
            self.target is not None
            and len(rewards) < _TO_PASS
            and _cautious(rewards) >= self.target
        ):
            rewards.append(self._play(policy, self._episode(len(rewards), _TRAINING)))
        return _cautious(rewards)

    def score(self, network: Network, episodes: int = 100) -> float:
        """The mean reward over episodes that the fitness never plays."""
        policy, numbers = self.policy(network), range(check_count("episodes", episodes, 1, 10**6))
        return float(np.mean([self._play(policy, self._episode(n, _UNSEEN)) for n in numbers]))

    def solve(self, space: Space | None = None, **options: Any) -> Result:
        """Evolve networks until one reaches the target, for at most 10,000 evaluations.

        The keywords are those of `maximize`, and replace these settings.
        """
        settings: Any = {"target": self.target, "max_evaluations": 10_000}
        if isinstance(space, Weights | Wirings):
            check_fit(space, self.inputs, self.outputs, Space)
        return maximize(self, self.space if space is None else space, **settings | options)
