"""The whole chain, with `daq,features` in one process as on an edge PC."""

from tests.benchmarks import lathe, layouts, models, part_program, rounds
from tests.benchmarks.layouts import assert_agree, chain_of, cores_a_lathe, features_of
from tests.benchmarks.results import Figure, at_least, reported

_STAGES = ("daq,features", "inference", "rul")
_NAME, _UNIT = "Whole chain, features at the edge", "lathes a core"


def measure(bench):
    model, settings = models.saved_bigru(bench), lathe.plant_settings(bench.scaled(20))
    with chain_of(bench, "edgelife", settings, model, _STAGES) as chain:
        cores, features = cores_a_lathe(chain), features_of(chain)
        layouts.assert_signatures_on(chain)
    yield Figure("edge daq,features", cores["daq,features"])
    ours = 1 / sum(cores[stage] for stage in _STAGES)

    with chain_of(bench, "tuned", settings, model, _STAGES) as chain:
        cores = cores_a_lathe(chain)
        assert_agree(features, features_of(chain))
    tuned = 1 / sum(cores[stage] for stage in _STAGES)
    yield at_least(_NAME, ours, _UNIT, 2.5 * tuned, ("tuned", tuned))


def measure_production(bench):
    """No peer finds cuts or follows tools, so there is none to set beside it."""

    async def let_out(number):
        rounds.let_out(chain.plant, number)
        return part_program.rounds()[number].last_cut_ns

    settings = part_program.plant_settings(bench.scaled(20))
    with chain_of(bench, "edgelife", settings, None, _STAGES) as chain:
        spent_s = chain.time_rounds(let_out)
        layouts.assert_signatures_on(chain)
    work_s = len(chain.plant.machines) * part_program.rounds()[1].length_s
    machines = work_s / sum(spent_s[stage] for stage in _STAGES)
    yield reported(f"{_NAME}, on a part program of 12 tools", machines, "machines a core")
