import threading
import time

import numpy as np
import pytest

from speciate.compiled.threads import Scratch, spread

pytestmark = pytest.mark.usefixtures("eager_threads")


@pytest.mark.parametrize("count", [0, 1, 5, 100])
def test_every_item_is_done_once(count):
    def add(start, stop, totals, amount):
        totals[start:stop] += amount

    totals, run = np.zeros(count), spread(add, 7, 2)
    run(count, totals)
    run(count, totals)
    assert (totals == 4).all()


def test_threads_never_share_scratch():
    users = {}

    def note(start, stop, scratch):
        time.sleep(0.005)
        users.setdefault(id(scratch), set()).add(threading.get_ident())

    spread(note, 3, Scratch(4))(50)
    assert len(users) > 1
    assert all(len(threads) == 1 for threads in users.values())


def test_the_earliest_error_is_raised():
    def fail(start, stop):
        for item in range(start, stop):
            if item >= 40:
                time.sleep(0.02 if item == 40 else 0)
                raise ValueError(item)

    with pytest.raises(ValueError, match="40"):
        spread(fail, 4)(100)
