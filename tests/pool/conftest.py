import pytest

from tests.support.pools import Rig


@pytest.fixture
def make_rig(tmp_path):
    rigs = []

    def make(*settings):
        rigs.append(Rig(tmp_path, *settings))
        return rigs[-1]

    yield make
    for rig in rigs:
        rig.frontier.close()


@pytest.fixture
def rig(make_rig):
    return make_rig()
