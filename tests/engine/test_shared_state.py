"""Worker processes keep the state that primitives share with the fitness function."""

import speciate as sp


def test_primitives_and_fitness_share_their_state():
    ticks = []
    space = sp.Trees([sp.Primitive("both", None, 2), sp.Primitive("tick", lambda: ticks.append(1))])

    def count(program):
        ticks.clear()
        for node in program.nodes:
            if node.function:
                node.function()
        return len(ticks)

    method = sp.GA(population=20)
    result = sp.maximize(count, space, method=method, workers=2, seed=1, max_generations=2)
    assert result.fitness == count(result.best) > 1
