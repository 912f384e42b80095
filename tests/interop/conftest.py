"""Scenarios in a whole Karmada control plane. Only `make interop` collects them: see docs/testing.md."""

import os
import signal
from pathlib import Path

import pytest

from berth_sandbox.karmada.release import Release
from berth_sandbox.karmada.sides import Side
from berth_sandbox.process import SandboxError
from berth_sandbox.servers import Sandbox
from tests.interop.fleet import Fleet
from tests.interop.grounds import Grounds

SIDE = os.environ.get("BERTH_SIDE") or "berth"
collect_ignore_glob = [] if os.environ.get("BERTH_KARMADA") else ["*"]


def pytest_configure(config):
    config.addinivalue_line("markers", "berth_only(reason): an expected failure with SIDE=karmada")


def pytest_collection_modifyitems(items):
    for item in items:
        if SIDE == "karmada" and (mark := item.get_closest_marker("berth_only")):
            item.add_marker(pytest.mark.xfail(reason=mark.args[0], raises=AssertionError, strict=True))


@pytest.fixture(scope="session")
def release():
    return Release(Path(os.environ["BERTH_KARMADA"]), Path(os.environ["BERTH_KARMADA_SRC"]))


@pytest.fixture(scope="session")
def berth():
    return Side.berth()


@pytest.fixture(scope="session")
def karmada(release):
    return Side.karmada(release)


@pytest.fixture(scope="session")
def released():
    if not (folder := os.environ.get("BERTH_RELEASED")):
        pytest.skip("needs RELEASED, the folder of a release's programs")
    return Side.berth(Path(folder))


@pytest.fixture(scope="session")
def side(request):
    """The programs under test."""
    if SIDE not in ("berth", "karmada", "released"):
        pytest.exit(f"SIDE is berth, karmada or released, not {SIDE}")
    return request.getfixturevalue(SIDE)


def interrupt_once(*_):
    """So that the sandbox's folder goes too, even if both make and its caller pass the signal on."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


@pytest.fixture(scope="session")
def grounds(release):
    signal.signal(signal.SIGTERM, interrupt_once)
    with Sandbox() as sandbox:
        yield Grounds(sandbox, release)


@pytest.fixture
def fleet(side, grounds):
    fleet = Fleet(grounds, side)
    yield fleet
    print(fleet.describe())
    logs = fleet.finish()
    for name, log in logs.items():
        print(f"--- {name}\n{log[-3000:]}")
    try:
        grounds.clean_up()
    except SandboxError as error:
        pytest.exit(f"the control plane cannot be used again: {error}", returncode=1)
    assert not [name for name, log in logs.items() if "Traceback" in log]
