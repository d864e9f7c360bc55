"""Dask, which can hand a run's work to every worker, also to one that joins or restarts."""

import contextlib
from collections.abc import Callable
from typing import Any

import dask.config
from distributed import WorkerPlugin

from speciate.engine.remote.courier import ExecutorCourier
from speciate.engine.remote.worker import parcels
from speciate.errors import InputError

# Dask warns of large arguments, but a population has to travel.
_QUIET = {"distributed.admin.large-graph-warning-threshold": "1PB"}


class _Delivery(WorkerPlugin):
    def __init__(self, token: str, parcel: bytes) -> None:
        self.token, self.parcel = token, parcel

    def setup(self, worker: Any) -> None:
        parcels[self.token] = self.parcel

    def teardown(self, worker: Any) -> None:
        parcels.pop(self.token, None)


class DaskCourier(ExecutorCourier):
    """For `client.get_executor()`. Dask itself runs again the tasks of a worker that dies."""

    def __init__(self, executor: Any, work: Callable[..., Any]) -> None:
        super().__init__(executor, work)
        self._client = executor._client  # Dask has no public way from an executor to its client
        self._is_delivered = False

    def submit(self, label: int, *arguments: Any, parcel: bytes | None = None) -> None:
        if not self._is_delivered:
            if self._client.status == "closed":
                raise InputError("The executor's Dask client is closed.")
            self._client.register_plugin(_Delivery(self.token, self.parcel), name=self.token)
            self._is_delivered = True
        with dask.config.set(_QUIET):
            super().submit(label, *arguments, parcel=parcel)

    def close(self) -> None:
        super().close()
        if self._is_delivered and self._client.status == "running":
            with contextlib.suppress(OSError):  # a worker that has died holds nothing
                self._client.unregister_worker_plugin(self.token)
