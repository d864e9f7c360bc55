"""Tasks on any executor. The run's work, with all the data it holds, goes to each worker once."""

import os
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from functools import cached_property
from typing import Any, NamedTuple

import cloudpickle

from speciate.compiled.threads import available_cores
from speciate.engine.remote import worker
from speciate.errors import InputError

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class WorkerError(Exception):
    """A task ended without a reply, for the reason in `__cause__`."""


class _Task(NamedTuple):
    number: int
    label: int
    arguments: tuple[Any, ...]


class Courier:
    """Calls `work` on an executor's workers.

    An executor cannot address a worker. So tasks go without the work, and one that reaches a
    worker who lacks it is sent again, with the work.
    """

    executor: Executor

    def __init__(self, work: Callable[..., Any]) -> None:
        self.work, self.token = work, os.urandom(16).hex()
        self.tasks: dict[Future[worker.Reply], _Task] = {}
        self._threads: set[tuple[str, int]] = set()
        self._sent = 0
        self._parcel_sent: dict[str, int] = {}
        """For each process, the number of the last task that carried the work for its sake."""

    @cached_property
    def parcel(self) -> bytes:
        """The work, pickled."""
        try:
            return bytes(cloudpickle.dumps(self.work))
        except Exception as error:
            raise InputError(
                "With workers or an executor the fitness and your other functions are copied to "
                f"other processes, but one holds something that cannot be ({error})."
            ) from error

    @property
    def lanes(self) -> int:
        """How many tasks are known to run at once."""
        return max(len(self._threads), 1)

    @property
    def capacity(self) -> int:
        """How many tasks keep every worker busy: twice those heard from, so as to find more."""
        return 2 * max(len(self._threads), 4 * (not self._threads))

    def submit(self, label: int, *arguments: Any, parcel: bytes | None = None) -> None:
        """Start `work(*arguments)`."""
        self._sent += 1
        try:
            future = self.executor.submit(
                worker.perform, self.token, self._sent, parcel, *arguments
            )
        except RuntimeError as error:  # it is broken or shut down
            raise WorkerError from error
        self.tasks[future] = _Task(self._sent, label, arguments)

    def wait(self, seconds: float | None = None) -> None:
        """Return when a task has ended, or after so long."""
        wait(self.tasks, seconds, FIRST_COMPLETED)

    def collect(self) -> tuple[int, Any] | None:
        """The label and value of a finished task, if there is one."""
        for future in [future for future in self.tasks if future.done()]:
            task = self.tasks.pop(future)
            try:
                reply = future.result()
            except InputError:
                raise
            except Exception as error:
                raise WorkerError from error
            self._threads.add((reply.process, reply.thread))
            if reply.has_parcel:
                return task.label, reply.value
            is_on_its_way = task.number < self._parcel_sent.get(reply.process, 0)
            self.submit(task.label, *task.arguments, parcel=None if is_on_its_way else self.parcel)
            if not is_on_its_way:
                self._parcel_sent[reply.process] = self._sent
        return None

    def cancel(self) -> None:
        """Drop the tasks that can be stopped. The rest can still be collected."""
        self.tasks = {future: task for future, task in self.tasks.items() if not future.cancel()}

    def close(self) -> None:
        """End the run's part."""
        self.cancel()


class ExecutorCourier(Courier):
    """The user's executor, which lives on after the run."""

    def __init__(self, executor: Executor, work: Callable[..., Any]) -> None:
        super().__init__(work)
        self.executor, worker.originals[self.token] = executor, work

    def close(self) -> None:
        super().close()
        del worker.originals[self.token]


class ProcessCourier(Courier):
    """Processes of our own. They last for one run, so they never hold outdated code."""

    def __init__(self, count: int, work: Callable[..., Any]) -> None:
        from loky import ProcessPoolExecutor  # slow to import
        from loky.backend import get_context

        super().__init__(work)
        self._count = count
        # Otherwise every worker's numerical libraries would start a thread for every core.
        share = str(max(1, available_cores() // count))
        threads = {name: os.environ.get(name, share) for name in _THREAD_VARIABLES}
        start = self.token, self.parcel, os.getpid()
        self.executor = self._pool = ProcessPoolExecutor(
            count,
            initializer=worker.start_process,
            initargs=start,
            env=threads,
            context=get_context("loky"),
        )
        self._pool.submit(int)  # the workers start now, while our kernels load

    @property
    def capacity(self) -> int:
        return self._count

    def close(self) -> None:
        self._pool.shutdown(wait=bool(self.tasks), kill_workers=bool(self.tasks))


def courier_for(workers: Executor | int, work: Callable[..., Any]) -> Courier:
    """The courier for the user's executor, or for so many processes."""
    if isinstance(workers, int):
        return ProcessCourier(workers, work)
    if type(workers).__module__.startswith("distributed."):
        from speciate.engine.remote.cluster import DaskCourier

        return DaskCourier(workers, work)
    return ExecutorCourier(workers, work)


def call_all(
    executor: Executor, work: Callable[..., Any], tasks: list[tuple[Any, ...]]
) -> list[Any]:
    """`work(*task)` for each task, in order."""
    courier, values = courier_for(executor, work), dict[int, Any]()
    try:
        for label, task in enumerate(tasks):
            courier.submit(label, *task)
        while courier.tasks:
            courier.wait()
            values.update(iter(courier.collect, None))
    except WorkerError as error:
        raise InputError(f"A worker failed with {error.__cause__!r:.300}.") from error.__cause__
    finally:
        courier.close()
    return [values[label] for label in range(len(tasks))]
