"""An exam timetable with no clashes, enough rooms, and few exams back to back.

The enrolments are generated.
"""

import numpy as np

import speciate as sp

exams, days, slots_a_day, rooms = 18, 3, 3, 3
random = np.random.default_rng(0)
enrolments = np.array([random.choice(exams, 3, replace=False) for _ in range(20)])


def in_order(slots):
    """A row for each student: the slots of their exams, earliest first."""
    return np.sort(slots[enrolments], axis=1)


def back_to_back(slots):
    taken = in_order(slots)
    return ((np.diff(taken) == 1) & (taken[:, 1:] % slots_a_day > 0)).sum()


def limits(slots):  # each is met when at most 0
    clashes = (np.diff(in_order(slots)) == 0).sum()
    rooms_short = np.maximum(np.bincount(slots) - rooms, 0).sum()
    return clashes, rooms_short


space = sp.Integers(exams, 0, days * slots_a_day - 1)
result = sp.minimize(back_to_back, space, constraints=limits, seed=1, target=0)
for slot in range(days * slots_a_day):
    day, sitting = divmod(slot, slots_a_day)
    print(f"Day {day + 1}, sitting {sitting + 1}: exams", *np.flatnonzero(result.best == slot))
print(f"Feasible: {result.feasible}. Back to back: {result.fitness:.0f}")
