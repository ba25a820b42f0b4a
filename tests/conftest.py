import os
from pathlib import Path

import pytest
from commands import pip_install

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


@pytest.fixture(scope="session")
def extras(tmp_path_factory):
    """A folder into which pip has installed the example plugin package."""
    target = tmp_path_factory.mktemp("extras")
    pip_install(target, Path(__file__).parents[1] / "examples" / "personfit-extras")
    return target
