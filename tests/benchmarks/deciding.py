"""From windows to events: the inference and rul services on a backlog from 1,000 machines."""

from msgspec.structs import astuple

from edgelife.host.link import link_to
from edgelife.messages import SECOND_NS, Prediction
from edgelife.topics import PREDICTIONS
from tests.benchmarks import lathe, models, rounds
from tests.benchmarks.layouts import assert_agree, chain_of
from tests.benchmarks.results import at_least

_STAGES = ("inference", "rul")
_ROUND_S = {"edgelife": 20, "tuned": 8, "plain": 1}


def measure(bench):
    model, settings = models.bigru(), lathe.plant_settings(bench.scaled(1000))
    ours, forecasts = _run(bench, "edgelife", settings, model)
    for contender, times in (("plain", 10), ("tuned", 2)):
        peer, theirs = _run(bench, contender, settings, model)
        assert_agree({key: forecasts[key] for key in theirs}, theirs)
        name = f"From windows to events: {times} times {contender}"
        yield at_least(name, ours, "windows a core-second", times * peer, peer)


def _run(bench, contender, settings, model):
    round_s = _ROUND_S[contender]

    async def let_out(number):
        machines = list(chain.plant.machines)
        records = [] if number else [lathe.new_edge(name, rounds.START_NS) for name in machines]
        records += [
            models.window(machine, place, age_s, rounds.START_NS + (age_s + 1) * SECOND_NS)
            for age_s in range(number * round_s, (number + 1) * round_s)
            for place, machine in enumerate(machines)
        ]
        async with link_to(chain.plant) as link:
            await link.send(records)
        return records[-1].time_ns

    with chain_of(bench, contender, settings, model, _STAGES) as chain:
        spent_s = chain.time_rounds(let_out)
    forecasts = {
        (each.machine, each.time_ns): astuple(each.forecast)[:3]
        for each in chain.shop.records(PREDICTIONS)
        if isinstance(each, Prediction)
    }
    windows = round_s * len(chain.plant.machines)
    return windows / sum(spent_s[stage] for stage in _STAGES), forecasts
