import os
from pathlib import Path

import pytest

import personfit as pf


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data and real files, which belong to others."""
    folder = os.environ.get("PERSONFIT_SHARED")
    if not folder:
        pytest.skip("PERSONFIT_SHARED is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def exam():
    return pf.simulate(400, 20, model="rasch", generators=["cheating", "random"], seed=1)


@pytest.fixture(scope="session")
def survey():
    return pf.simulate(500, 12, model="grm", seed=2)
