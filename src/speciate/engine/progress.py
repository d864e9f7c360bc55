"""The progress bar, on standard error."""

import sys
from collections.abc import Callable
from typing import Any


class ProgressBar:
    """Shows how far a run is. It appears at the first update and vanishes when it is closed."""

    def __init__(self, wanted: bool | None, describe: Callable[[float], str] | None = None) -> None:
        self.wanted = bool(sys.stderr and sys.stderr.isatty()) if wanted is None else wanted
        self._describe = describe or "best {:.6g}".format
        self._display: Any = None

    def update(self, share: float | None, seconds: float, evaluations: int, best: float) -> None:
        """Redraw. `share` is None when the end cannot be foreseen."""
        if self._display is None:
            from rich.console import Console  # short runs never pay for this import
            from rich.progress import BarColumn, Progress, TaskProgressColumn

            self._display = Progress(
                BarColumn(20),
                TaskProgressColumn(),
                "{task.description}",
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=sys.stdout is not None and sys.stdout.isatty(),
            )
            self._task = self._display.add_task("", total=None if share is None else 1)
            self._display.start()
        text = f"{seconds:.0f} s  {evaluations:,} evaluations  {self._describe(best)}"
        self._display.update(self._task, completed=share, description=text, refresh=True)

    def close(self) -> None:
        """Remove the bar."""
        if self._display is not None:
            self._display.stop()
