import numpy as np
import pytest

from edgelife_history.reporting.grades import life_ratio


@pytest.mark.parametrize(
    ("edges", "changed_at_s", "law"),
    [(4, np.inf, "weibull"), (30, 1100, "weibull"), (10, np.inf, "lognormal")],
)
def test_the_range_holds_the_true_ratio_about_nine_times_in_ten(edges, changed_at_s, law):
    random = np.random.default_rng(0)

    def sample(typical_s):
        shares = random.weibull(4, edges) if law == "weibull" else random.lognormal(0, 0.25, edges)
        life_s = typical_s * shares
        return np.minimum(life_s, changed_at_s), life_s < changed_at_s

    ratios = [life_ratio(sample(1200), sample(1000)) for _ in range(300)]
    assert 0.84 <= np.mean([each.low <= 1.2 <= each.high for each in ratios]) <= 0.96
    assert np.median([each.likely for each in ratios]) == pytest.approx(1.2, rel=0.03)
