import pytest

from harness import Soak


@pytest.fixture
def soak(tmp_path):
    runner = Soak(tmp_path)
    yield runner
    runner.end_all()
