"""Clocks, outages, restores and second daq services, at random. `make chaos` runs 1,000 of them."""

import random
from contextlib import closing

import pytest

from edgelife import feeders
from edgelife_daq import intake
from edgelife_inference.edges.odometer import Odometer
from edgelife_inference.timekeeping import watching
from tests.chaos.simulated import Faults, make_corrections, violations
from tests.chaos.test_chaos import FULL, SEED
from tests.support.rig import Rig, lathe_settings

pytestmark = pytest.mark.timeout(900)


def disturbed(folder, seed, kinds):
    """Returns the violations. Seeds differ in layout, and in whether the control counts parts."""
    rng, raw, counted = random.Random(seed), bool(seed % 2), seed % 4 < 3
    settings = lathe_settings(life_parts=7, scatter=0.05, counted=counted, seed=seed)
    with (
        closing(Rig(folder / "disturbed", settings, raw)) as rig,
        closing(Rig(folder / "calm", settings)) as calm,
    ):
        faults = Faults(rig.run(150), rng)
        for number, kind in enumerate(rng.sample(kinds, len(kinds))):
            faults.apply(kind)
            rig.run(rng.randint(15, 60))
            make_corrections(rig, number)
            rig.run(rng.randint(1, 30))
        calm.run(rig.run(150).seconds)
        found = list(violations(rig, calm, faults))
        lives = rig.lives().values()
        print(
            f"seed {seed}: {faults.applied.total()} faults in {rig.seconds} s; of {len(lives)} "
            f"edges, {sum(not each.doubt for each in lives)} are sound and "
            f"{sum(not each.edge.known_age for each in lives)} of unknown age"
        )
    return found and [*found, ", ".join(faults.log)]


@pytest.mark.parametrize("seed", range(10 * SEED, 10 * SEED + (10 if FULL else 1)))
def test_no_fault_falsifies_an_age(tmp_path, seed):
    brief = [kind for kind in Faults.KINDS if kind != "kill_daq_for_long"]
    kinds = (brief * 6)[:98] + ["kill_daq_for_long"] * 2 if FULL else brief
    found = disturbed(tmp_path, seed, kinds)
    print(*found, sep="\n")
    assert not found


def count_as_watched(odometer, end_ns, cut_s, watched=True, advance=Odometer.advance):
    advance(odometer, end_ns, cut_s)


PLANTED = {
    "unwatched time is lost": ("kill_daq", watching, "account_for", lambda *_: "", "too young"),
    "it counts as watched": ("weekend", Odometer, "advance", count_as_watched, "learned from"),
    "numbers are used again": ("restore_pc", intake, "new_series", lambda: 2**60, "too young"),
    "both daqs count": ("second_daq", feeders.Feeders, "_has_gone", lambda *_: True, "alarms for"),
    "a set clock goes unnoticed": (
        *("set_pc_clock", watching.Watching, "set_clock", lambda *_: None, "too"),
    ),
}


@pytest.mark.parametrize("bug", PLANTED)
def test_a_planted_bug_is_caught(tmp_path, monkeypatch, bug):
    kind, owner, name, broken, complaint = PLANTED[bug]
    if FULL:
        assert not disturbed(tmp_path / "sound", 2, [kind] * 3), "the faults alone do no harm"
    monkeypatch.setattr(owner, name, broken)
    assert any(complaint in each for each in disturbed(tmp_path, 2, [kind] * 3))
