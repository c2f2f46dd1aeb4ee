import pytest
from support import write_dataset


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
