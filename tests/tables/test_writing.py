import random

from speciate.tables.writing import _careful_lines, _lines

PIECES = [*"1111.aeE--+=@ ", "\xa0", "\uff1d", "-2.5e-3", "-1", ""] * 4 + [*',";\t\r\n']


def test_the_quick_way_writes_what_the_careful_way_does():
    chance = random.Random(1)
    for _ in range(20_000):
        width = chance.randint(1, 2)
        rows = [["".join(chance.choices(PIECES, k=chance.randrange(4))) for _ in range(width)]]
        assert _lines(rows) == _careful_lines(rows)
