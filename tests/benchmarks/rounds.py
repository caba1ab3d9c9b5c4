"""Signals in rounds, each let out by a file. The first teaches the signatures, and is not timed.

Run as a module it is `edgelife`, with these ready-made signals in place of the simulator's.
"""

import time
from itertools import chain
from unittest.mock import patch

from edgelife.plant import load_plant
from tests.benchmarks import lathe, part_program
from tests.benchmarks.results import ROUNDS, START_NS


def seconds_of(number):
    """Every round ends in mid-cut, and so with an estimate."""
    end_s = lathe.MID_CUT_S + (lathe.LEARNING_PARTS + number) * lathe.LOOP_S
    return range(end_s - lathe.LOOP_S if number else 0, end_s)


def let_out(plant, number):
    _gate(plant, number).touch()


def all_signals(plant):
    """Of every machine, a second of each in turn."""
    for number in range(ROUNDS):
        _wait_for(plant, number)
        yield from chain.from_iterable(
            lathe.signals(machine, START_NS, [second])
            for second in seconds_of(number)
            for machine in plant.machines
        )


def _wait_for(plant, number):
    while not _gate(plant, number).exists():
        time.sleep(0.1)


def _gate(plant, number):
    return plant.state.with_name(f"round-{number}")


if __name__ == "__main__":
    import sys
    from pathlib import Path

    from edgelife_cli.main import main

    plant = load_plant(Path(sys.argv[2]))
    is_lathe = lathe.LOAD in next(iter(plant.machines.values())).channels
    (lathe.loop if is_lathe else part_program.rounds)()

    def feed(machine, _settings, _stop):
        for number in range(ROUNDS):
            _wait_for(plant, number)
            if is_lathe:
                yield from lathe.signals(machine, START_NS, seconds_of(number))
            else:
                yield from part_program.signals(machine, number)
        _wait_for(plant, ROUNDS)

    with patch("edgelife_daq.simulator.simulator_feed", feed):
        main()
