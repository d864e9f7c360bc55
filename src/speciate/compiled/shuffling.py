"""Random orders."""

from speciate.compiled.arrays import IntArray
from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream


@kernel
def shuffle(key: int, values: IntArray) -> None:
    """Put `values` in a random order."""
    stream = Stream(key, 0)
    for place in range(len(values)):
        other = stream.below(place + 1)
        values[place], values[other] = values[other], values[place]
