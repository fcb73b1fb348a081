import pytest

from pipelines.context import Context
from pipelines.settings import Settings


@pytest.fixture
def ctx(tmp_path):
    (tmp_path / "out").mkdir()
    return Context(Settings(cache=str(tmp_path / "cache"), workers=1), tmp_path / "out")
