"""`--cluster`: the connection to a Dask scheduler."""

import contextlib
import logging
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor

from speciate.cli.terminal import remark
from speciate.errors import InputError, import_extra

_CONNECT_SECONDS = 10


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[Executor | None]:
    """The executor of the cluster at this address, or None if there is no address."""
    if address is None:
        yield None
        return
    distributed = import_extra("distributed", "cluster", "Clusters need Dask")
    for name in ("distributed", "distributed.client"):  # our one sentence replaces their traces
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(record=True) as mismatches:
            client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}); "
            "'dask scheduler' prints its address, such as tcp://10.0.0.5:8786."
        ) from None
    with client:
        for mismatch in mismatches:
            remark(*str(mismatch.message).splitlines())
        if not client.nthreads():
            remark(f"Waiting for a worker; start one with 'dask worker {address}'.")
        yield client.get_executor()
