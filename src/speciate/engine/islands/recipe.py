"""How many islands there are, who their neighbours are, and who migrates."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from speciate.engine.selection import Selection
from speciate.errors import InputError, check_count, settle

MAX_ISLANDS = 1024


@dataclass(frozen=True)
class Islands:
    """`count` populations, each run by the whole method, that exchange members.

    Attributes:
        layout: In a "ring" each island sends to the next. On a "torus", the squarest grid whose
            edges wrap, it sends to its four neighbours. In "full" it sends to every other.
        interval: Migration follows every so many generations.
        migrants: How many members each neighbour gets a copy of. 0 keeps the islands apart.
        send: The "best" members, "random" ones, or those that a selection chooses.
        replace: Migrants take the places of the "worst" members, or of "random" ones but the best.
            They take at most half of the places; if more arrive, the best of them stay.
    """

    count: int
    _: KW_ONLY
    layout: Literal["ring", "torus", "full"] = "ring"
    interval: int = 20
    migrants: int = 2
    send: Literal["best", "random"] | Selection = "best"
    replace: Literal["worst", "random"] = "worst"

    def __post_init__(self) -> None:
        settle(self, count=check_count("The number of islands", self.count, 1, MAX_ISLANDS))
        settle(self, interval=check_count("interval", self.interval))
        settle(self, migrants=check_count("migrants", self.migrants, 0))
        if self.layout not in ("ring", "torus", "full"):
            raise InputError(f"layout must be 'ring', 'torus' or 'full', not {self.layout!r:.80}.")
        if not isinstance(self.send, Selection) and self.send not in ("best", "random"):
            raise InputError(f"send must be 'best', 'random' or a selection, not {self.send!r}.")
        if self.replace not in ("worst", "random"):
            raise InputError(f"replace must be 'worst' or 'random', not {self.replace!r}.")

    def sources(self, island: int) -> list[int]:
        """The islands that send migrants to this one."""
        count = self.count
        if self.layout == "ring":
            near = {(island - 1) % count}
        elif self.layout == "full":
            near = set(range(count))
        else:
            rows = max(side for side in range(1, math.isqrt(count) + 1) if not count % side)
            columns = count // rows
            row, column = divmod(island, columns)
            steps = ((-1, 0), (1, 0), (0, -1), (0, 1))
            near = {(row + down) % rows * columns + (column + on) % columns for down, on in steps}
        return sorted(near - {island})
