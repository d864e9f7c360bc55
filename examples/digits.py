"""Evolve a program that reads handwritten digits, from the 8 by 8 images in scikit-learn.

The program has a part for each digit, which weighs the evidence for it, and the strongest wins.
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import speciate as sp

images, labels = load_digits(return_X_y=True)
seen, unseen, seen_labels, unseen_labels = train_test_split(images / 16, labels, random_state=0)
pixels = [f"r{row}c{column}" for row in range(8) for column in range(8)]
space = sp.Programs([*sp.built_in("add", "sub", "mul", "min", "max"), *pixels], max_size=60)
columns = seen.T.copy()  # one row a pixel


def evolve_part(digit):
    """A program whose value is high for this digit, and the line that best scales it to 0 or 1."""
    wanted = seen_labels == digit
    centred = wanted - wanted.mean()

    def agreement(program):  # in proportion to the correlation
        values = program.each(columns)
        spread = values @ values - values.sum() ** 2 / len(values)
        return values @ centred / (spread + 1e-6) ** 0.5

    method = sp.GA(population=100, selection=sp.TournamentSelection(7), mutation=sp.TreeMutation(1))
    part = sp.maximize(agreement, space, method=method, seed=digit, max_generations=60).best
    return part, np.polyfit(part.each(columns), wanted, 1)


def recognise(images):
    return np.argmax([np.polyval(line, part.each(images.T)) for part, line in parts], axis=0)


parts = [evolve_part(digit) for digit in range(10)]
accuracy = np.mean(recognise(unseen) == unseen_labels)
print("The evidence for a 0 is", parts[0][0])
print(f"Right on {np.mean(recognise(seen) == seen_labels):.1%} of the {len(seen)} images it saw")
print(f"Right on {accuracy:.1%} of the {len(unseen)} held back")
