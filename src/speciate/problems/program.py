"""An outside program as the fitness. No shell is involved."""

import contextlib
import io
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from speciate.errors import InputError, check_number
from speciate.problems.values import NAME, EvaluationError, Variables, as_json

DEFAULT_TIMEOUT = 600.0
_MAX_TIMEOUT = 30 * 24 * 3600
_KEPT_BYTES = 2**20
_SHOWN_CHARACTERS = 400
_GRACE_SECONDS = 1.0  # for what the program left running to close its output
_PLACEHOLDER = re.compile(rf"\{{(\{{{NAME}\}})\}}|\{{({NAME})\}}")


class _Tail(threading.Thread):
    """Drains a pipe and keeps only its end, so a chatty program neither blocks nor fills memory."""

    def __init__(self, pipe: Any) -> None:
        super().__init__(daemon=True)
        self.pipe: io.RawIOBase = pipe
        self.kept = bytearray()
        self.start()

    def run(self) -> None:
        with self.pipe:
            while piece := self.pipe.read(2**16):
                self.kept += piece
                del self.kept[:-_KEPT_BYTES]

    def text(self) -> str:
        self.join(_GRACE_SECONDS)
        return bytes(self.kept).decode("utf-8-sig", "replace").strip()


def _kill(process: subprocess.Popen[bytes]) -> None:
    """End the program and all that it started."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()


@dataclass(frozen=True)
class Program:
    """Runs the program once for each genome, and reads `count` numbers from its last line."""

    arguments: tuple[str, ...]
    folder: Path
    timeout: float
    count: int
    variables: Variables

    @classmethod
    def read(
        cls, arguments: object, timeout: object, folder: Path, count: int, variables: Variables
    ) -> "Program":
        """From the values of `program` and `timeout`."""
        if not (
            isinstance(arguments, list)
            and arguments
            and all(isinstance(word, str) and "\0" not in word for word in arguments)
        ):
            raise InputError(
                'program must be a list of strings, such as ["./simulate", "--size", "{x}"], '
                f"not {arguments!r:.80}."
            )
        for word in arguments:
            for _, name in _PLACEHOLDER.findall(word):
                if name and name not in variables.places:
                    raise InputError(
                        f"program has {{{name}}}, but there is no such variable; write "
                        f"{{{{{name}}}}} to pass the braces on."
                    )
        first = arguments[0]
        found = shutil.which(folder / first if os.path.dirname(first) else first)
        if found is None:
            beside = not os.path.dirname(first) and (folder / first).is_file()
            hint = f"; for the file beside this one, write './{first}'" if beside else ""
            raise InputError(f"The program {first!r} is missing or not executable{hint}.")
        seconds = check_number("timeout", timeout, 0.001, _MAX_TIMEOUT)
        return cls((os.path.abspath(found), *arguments[1:]), folder, seconds, count, variables)

    def __call__(self, genome: dict[str, Any]) -> float | list[float]:
        values = self.variables.values(genome)

        def fill(match: re.Match[str]) -> str:
            if match[1]:
                return match[1]
            value = values[match[2]]
            return value if isinstance(value, str) else as_json(value)

        filled = [_PLACEHOLDER.sub(fill, word) for word in self.arguments[1:]]
        trouble, output, errors = self._run([self.arguments[0], *filled], as_json(values))
        if not trouble:
            line = output.splitlines()[-1] if output else ""
            with contextlib.suppress(ValueError):
                numbers = [float(word) for word in line.strip("[] ").replace(",", " ").split()]
                if len(numbers) == self.count:
                    return numbers if self.count > 1 else numbers[0]
            wanted = f"{self.count} numbers" if self.count > 1 else "one number"
            trouble = f"exited with status 0 but its last line was {line[-200:]!r}, not {wanted}"
        if errors:
            trouble += f", and its standard error ended with {errors[-_SHOWN_CHARACTERS:]!r}"
        raise EvaluationError(f"{Path(self.arguments[0]).name} {trouble}")

    def _run(self, arguments: list[str], genome: str) -> tuple[str, str, str]:
        """What went wrong, if anything, and the ends of standard output and standard error."""
        # A file, unlike a pipe, cannot block when the program does not read it.
        with tempfile.TemporaryFile() as given:
            given.write(genome.encode() + b"\n")
            given.seek(0)
            try:
                process = subprocess.Popen(
                    arguments,
                    bufsize=0,
                    cwd=self.folder,
                    stdin=given,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                )
            except OSError as error:
                return f"could not be started ({error.strerror})", "", ""
        late = threading.Event()

        def give_up() -> None:
            late.set()
            _kill(process)

        alarm = threading.Timer(self.timeout, give_up)
        try:
            tails = _Tail(process.stdout), _Tail(process.stderr)
            alarm.start()
            status = process.wait()
            alarm.cancel()
            output, errors = (tail.text() for tail in tails)
        finally:
            alarm.cancel()
            _kill(process)
            process.wait()
        if late.is_set() and status:
            return f"was stopped at its timeout of {self.timeout:g} s", output, errors
        if status < 0:
            return f"was ended by signal {-status} ({signal.strsignal(-status)})", output, errors
        return f"exited with status {status}" if status else "", output, errors
