"""From windows to events: the inference and rul services on a backlog from 300 machines."""

from msgspec.structs import astuple

from edgelife.host.link import link_to
from edgelife.messages import SECOND_NS, Prediction
from edgelife.topics import PREDICTIONS
from tests.benchmarks import lathe, models, rounds
from tests.benchmarks.layouts import assert_agree, assert_signatures_on, chain_of
from tests.benchmarks.results import START_NS, at_least

_STAGES = ("inference", "rul")


def measure(bench):
    (ours, forecasts), (tuned, theirs) = _run(bench, "edgelife"), _run(bench, "tuned")
    assert_agree(forecasts, theirs)
    unit = "windows a core-second"
    yield at_least("From windows to events", ours, unit, 4 * tuned, ("tuned", tuned))


def _run(bench, contender):
    async def let_out(number):
        machines = list(chain.plant.machines)
        records = [] if number else [lathe.new_edge(name, START_NS) for name in machines]
        records += [
            models.window(machine, 0, second, START_NS + (second + 1) * SECOND_NS, worn=place)
            for second in rounds.seconds_of(number)
            for place, machine in enumerate(machines)
        ]
        async with link_to(chain.plant) as link:
            await link.send(records)
        return records[-1].time_ns

    settings = lathe.plant_settings(bench.scaled(300))
    with chain_of(bench, contender, settings, models.saved_bigru(bench), _STAGES) as chain:
        spent_s = chain.time_rounds(let_out)
        if contender == "edgelife":
            assert_signatures_on(chain)
    forecasts = {
        (each.machine, each.time_ns): astuple(each.forecast)[:3]
        for each in chain.shop.records(PREDICTIONS)
        if isinstance(each, Prediction) and each.forecast
    }
    windows = lathe.LOOP_S * len(chain.plant.machines)
    return windows / sum(spent_s[stage] for stage in _STAGES), forecasts
