"""The classic problems give their published figures, and evolution solves them."""

import itertools

import cloudpickle
import numpy as np
import pytest

import speciate as sp
from speciate.programs import stacking
from speciate.programs.ant import pellets, santa_fe_ant
from speciate.programs.boolean import even_parity, multiplexer
from speciate.programs.stacking import all_stacks, block_stacking, count_moves, training_stacks

SOLUTION = "(EQ (DU (MT CS) (NOT CS)) (DU (MS NN) (NOT NN)))"
THRIFTY = "(EQ (DU (MT CS) (EQ CS TB)) (DU (MS NN) (NOT NN)))"
ANT = """(if_food_ahead move (seq3 left (seq2 (if_food_ahead move right)
    (seq2 right (seq2 left right))) (seq2 (if_food_ahead move left) move)))"""


def blocks_of(stack):
    return [int(digit) for digit in f"{stack:x}"[::-1] if digit != "0"]


def correct_run(blocks):
    return next((at for at, block in enumerate(blocks) if block != at + 1), len(blocks))


def obvious_stacking(program, blocks):
    """Whether the stack is solved, and the moves made."""
    spent = {"turns": 0, "moves": 0}

    def run(node):
        name, children, correct = node.root.name, node.children, correct_run(blocks)
        if name == "DU":
            for turn in itertools.count():
                if run(children[1]):
                    return "T"
                if turn == 25 or spent["turns"] == 100:
                    return None
                spent["turns"] += 1
                run(children[0])
        values = [run(child) for child in children]
        if name == "MS" and values[0] in range(1, 10) and values[0] not in blocks:
            blocks.append(values[0])
        elif name == "MT" and values[0] in blocks:
            blocks.pop()
        elif name in ("EQ", "NOT"):
            return "T" if values[0] == [*values, None][1] else None
        else:
            sensors = {"CS": blocks and blocks[-1], "TB": correct, "NN": (correct + 1) % 10}
            return sensors.get(name) or None
        spent["moves"] += 1
        return "T"

    run(program)
    return correct_run(blocks) == 9, spent["moves"]


@pytest.mark.parametrize("seed", [0, 1])
def test_the_five_programs_score_as_published(seed):
    task = block_stacking(training_stacks(seed))
    programs = ["(EQ (MT CS) NN)", "(MS TB)", "(EQ (MS NN) (EQ (MS NN) (MS NN)))"]
    programs += ["(DU (MS NN) (NOT NN))", SOLUTION]
    assert [task.score(program) for program in programs] == [0, 1, 4, 10, 166]


def test_the_training_stacks_fall_in_three_groups():
    stacks = [blocks_of(stack) for stack in training_stacks()]
    wrong = [min(len(blocks) - correct_run(blocks), 2) for blocks in stacks]
    assert wrong == [0] * 10 + [1] * 8 + [2] * 148
    assert len(set(map(tuple, stacks))) == 166
    assert all(len(set(blocks)) == len(blocks) for blocks in stacks)


def test_both_solutions_solve_every_stack_in_the_known_moves():
    stacks = all_stacks()
    assert len(np.unique(stacks)) == len(stacks) == 986_410
    task = block_stacking(stacks)
    assert task.score(SOLUTION) == task.score(THRIFTY) == 986_410
    assert count_moves(SOLUTION, stacks) == 16_768_971
    assert count_moves(THRIFTY, stacks) == 16_517_625
    fewest = sum(len(b) + 9 - 2 * correct_run(b) for b in map(blocks_of, training_stacks()))
    assert count_moves(THRIFTY) == fewest


def test_stacking_matches_an_obvious_version_in_python_and_compiled():
    stacks, space = training_stacks()[::21], stacking.SPACE
    for program in space.decode(space.sample(1, 60)):
        solved, moves = np.sum([obvious_stacking(program, blocks_of(s)) for s in stacks], axis=0)
        assert block_stacking(stacks).score(program) == solved
        assert count_moves(program, stacks) == moves
        states = stacking.start_states(stacks)
        for state in states:
            program(state)
        assert states[:, stacking.MOVES].sum() == moves


def test_the_reference_ant_eats_the_last_pellet_at_step_545():
    assert len(set(pellets())) == 89
    assert [santa_fe_ant(time).score(ANT) for time in (400, 544, 545, 600)] == [79, 88, 89, 89]


def test_truth_tables_match_one_case_at_a_time():
    for task, inputs, truth in [
        (multiplexer(), 11, lambda bits: bits[3 + bits[0] + 2 * bits[1] + 4 * bits[2]]),
        (even_parity(3), 3, lambda bits: 1 - sum(bits) % 2),
    ]:
        for program in task.space.decode(task.space.sample(2, 6)):
            cases = itertools.product((0, 1), repeat=inputs)
            assert task.score(program) == sum(program(*c) & 1 == truth(c) for c in cases)


@pytest.mark.parametrize("make", [block_stacking, multiplexer, santa_fe_ant])
def test_evolution_solves_them(make):
    task = make()
    result = task.solve(seed=1)
    assert result.fitness == task.score(result.best) == task.target


def test_a_fitness_can_travel_to_another_process():
    task = multiplexer(2)
    copy = cloudpickle.loads(cloudpickle.dumps(task.fitness))
    options = {"method": sp.GA(population=10), "seed": 1, "max_generations": 0}
    assert sp.maximize(copy, task.space, **options).fitness == task.solve(**options).fitness
