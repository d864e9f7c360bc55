"""Gymnasium environments as fitness functions."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary

import speciate as sp


class Recorder(gymnasium.Env):
    """Episodes of one step, which always show the same thing and pay `rewards` in turn."""

    def __init__(self, actions=None, observations=None, shown=(0.0,), rewards=(1.0,)):
        self.action_space = actions or Discrete(2)
        self.observation_space = observations or Box(-1, 1, (1,))
        self.shown, self.rewards, self.seeds = shown, rewards, []

    def reset(self, *, seed=None, options=None):
        self.seeds.append(seed)
        return self.shown, {}

    def step(self, action):
        return self.shown, self.rewards[(len(self.seeds) - 1) % len(self.rewards)], True, False, {}


def task_for(environment, **options):
    task = sp.Episodes(lambda: environment, max_steps=10, **options)
    environment.seeds.clear()
    return task


def test_cart_pole_is_solved_alike_in_any_process():
    task = sp.Episodes("CartPole-v1", max_steps=60, target=60)
    here, there = task.solve(seed=1), task.solve(seed=1, workers=2)
    assert (here.best, here.fitness, here.reason) == (there.best, 60, "target")
    assert task.score(here.best) >= 59


def test_the_mountain_car_does_not_settle_for_doing_nothing():
    task = sp.Episodes("MountainCarContinuous-v0")
    assert task.score(task.solve(seed=0, max_evaluations=100).best, 20) >= task.target == 90


def test_scoring_plays_no_training_episode():
    played = set()
    for seed in (0, 1):
        environment = Recorder()
        task = task_for(environment, target=1, seed=seed)
        task(task.space.template)
        task.score(task.space.template)
        played.update(environment.seeds)
    assert len(played) == 400


@pytest.mark.parametrize(
    ("target", "rewards", "played"),
    [(None, [1], 20), (2, [1], 5), (1, [1], 100), (1, [1] * 7 + [0], 8)],
)
def test_more_episodes_are_played_only_while_at_the_target(target, rewards, played):
    environment = Recorder(rewards=rewards)
    task = task_for(environment, target=target)
    assert task(task.space.template) == pytest.approx(np.mean(rewards) - 0.5 * np.std(rewards))
    assert len(environment.seeds) == played


def test_observations_are_scaled():
    high = np.array([20, 20, np.inf, 3e38])
    bounds = Box(np.array([10, 10, -np.inf, -3e38]), high, dtype=np.float64)
    task = task_for(Recorder(Box(-1, 1, (4,)), bounds, shown=[13, 15, 1000, 0.25]))
    copy = sp.Network(4, 4, [(unit, 5 + unit, 1.0) for unit in range(4)], "linear")
    assert task.policy(copy)([16, 15.1, -500, 0.25]) == pytest.approx([0.5, 0.4, -0.5, 0.25])


@pytest.mark.parametrize(
    ("activation", "weight", "action"),
    [("tanh", 0, 4), ("sigmoid", 0, 4), ("sigmoid", -50, 2), ("linear", 9, 6), ("linear", 0.5, 5)],
)
def test_outputs_span_a_box(activation, weight, action):
    box = Box(2, 6, (1, 1))
    chosen = task_for(Recorder(box)).policy(sp.Network(1, 1, [(1, 2, weight)], activation))([0.0])
    assert chosen in box
    assert chosen.item() == pytest.approx(action)


def test_discrete_observations_and_actions():
    task = task_for(Recorder(Discrete(2, start=5), Discrete(2), shown=0))
    policy = task.policy(sp.Network(2, 2, [(0, 4, 1.0), (1, 3, 1.0)]))
    assert [policy(0), policy(1)] == [6, 5]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sp.Episodes("CartPool-v1"), "CartPool"),
        (lambda: sp.Episodes(Recorder()), "function that makes one"),
        (lambda: sp.Episodes(Recorder), "give max_steps"),
        (lambda: task_for(Recorder(MultiBinary(2))), "Discrete or a bounded Box"),
        (lambda: task_for(Recorder()).solve(sp.Weights(3, 2)), "not 3 and 2"),
        (lambda: task_for(Recorder(shown=[np.nan])), "not finite"),
        (lambda: task_for(Recorder()).policy(sp.Weights(1, 2).template)([np.nan]), "nan"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(sp.InputError, match=message):
        call()


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(sp.InputError, match=r"speciate\[control\]"):
        sp.Episodes("CartPole-v1")


def test_each_thread_plays_in_an_environment_of_its_own():
    made = []

    def make():
        made.append(threading.get_ident())
        return gymnasium.make("CartPole-v1")

    task = sp.Episodes(make, max_steps=20)
    network = task.space.template
    with ThreadPoolExecutor(1) as executor:
        assert executor.submit(task, network).result() == task(network)
    assert len(made) == len(set(made)) == 2
