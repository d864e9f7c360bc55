import os

import pytest
from hypothesis import settings

# Kernels do not check their indices, so the tests do. This has its own cache files.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
pytest.register_assert_rewrite("support")


@pytest.fixture
def eager_threads(monkeypatch):
    """Split even the smallest work over the threads."""
    monkeypatch.setattr("speciate.compiled.threads.SLICE_SECONDS", 1e-12)


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    """The cache switches on by the clock, so a busy machine would upset tests that count calls."""
    monkeypatch.setattr("speciate.engine.memo.COSTLY_SECONDS", 1e3)
