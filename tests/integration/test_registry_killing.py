"""A publisher is killed after each system call that writes, one run at a time."""

import signal
import subprocess
import sys

from edgelife.registry import Registry
from tests.integration.test_registry import clock, life_s

_PUBLISHER = """
import itertools, os, signal, sys
from edgelife.bundle import Bundle, Manifest
from edgelife.prior import Prior
from edgelife.registry import Registry
registry, steps = Registry(sys.argv[1]), itertools.count()
def die(frame, event, called):
    writes = event == "c_return" and called.__name__ in {"mkdir", "open", "write", "fsync", "link"}
    if writes and next(steps) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
bundle = Bundle(Manifest(model="clock", prior=Prior(250, 2, 0.3)))
sys.setprofile(die)
registry.promote("rougher", registry.publish("rougher", bundle, "job"), "job")
"""


def test_a_publisher_killed_at_any_step_leaves_a_valid_registry(tmp_path):
    outcomes = set()
    for step in range(100):
        registry = Registry(location := str(tmp_path / str(step)))
        registry.promote("rougher", registry.publish("rougher", clock(1), "Ana"), "Ana")
        done = subprocess.run([sys.executable, "-c", _PUBLISHER, location, str(step)], timeout=60)
        lives_s = [life_s(registry, each.version) for each in registry.versions("rougher")]
        outcomes.add((*lives_s, registry.active("rougher")))
        registry.promote("rougher", registry.publish("rougher", clock(3), "Ana"), "Ana")
        assert life_s(registry, registry.active("rougher")) == 3
        if done.returncode != -signal.SIGKILL:
            break
    assert done.returncode == 0
    assert outcomes == {(1, "1"), (1, 2, "1"), (1, 2, "2")}
