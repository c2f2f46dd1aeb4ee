from dataclasses import replace
from functools import partialmethod

import pytest
from support import write_dataset

from terrain_training import parallel
from terrain_training.dataset import folds
from terrain_training.fitting import vibration, views
from terrain_training.presets import PRESETS
from terrain_training.search import pso
from terrain_training.search.weights import GACG


@pytest.fixture
def terrain(capsys):
    """Runs the command; gives its exit status, output and messages."""
    from terrain_training.cli import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("small"), {"Wet Floor": 3, "grass": 3})


@pytest.fixture(scope="module")
def light_training():
    """Few trees, generations and trials. For tests of what surrounds a model: the real-data tests train in full."""
    caps = {"random_forest": {"n_estimators": 5}, "xgboost": {"n_estimators": 10}}
    with pytest.MonkeyPatch.context() as patch:
        for name, preset in PRESETS.items():
            members = {
                key: replace(each, settings={**each.settings, **caps.get(key, {})})
                for key, each in preset.members.items()
            }
            patch.setitem(PRESETS, name, replace(preset, members=members, inner_folds=preset.inner_folds and 2))
        patch.setattr(GACG, "run", partialmethod(GACG.run, generations=5))
        patch.setattr(pso, "STEPS", 1)
        patch.setattr(views, "ITERATIONS", 1)
        patch.setattr(vibration, "CANDIDATES", 1)
        patch.setattr(folds, "SHUFFLED_REPEATS", 1)
        # On so little data, threads only wait for each other.
        patch.setattr(parallel, "MAX_THREADS", 1)
        yield
