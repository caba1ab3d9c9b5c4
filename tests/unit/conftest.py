import pytest

from tests.support.floor import Lathe


@pytest.fixture
def lathe():
    return Lathe()
