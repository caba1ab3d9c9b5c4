"""What is believed of one edge's life, given its forecasts and inspections so far."""

from msgspec import Struct

from edgelife.messages import Forecast, Interval
from edgelife.prior import Prior


class Belief(Struct):
    """Part of a snapshot. `prior` is the model's, or else made from the tool's fixed count."""

    end_s: Interval | None = None
    last_wear_um: float | None = None

    def forecast(self, age_s: float, forecast: Forecast, doubt: float, prior: Prior) -> None:
        """Takes in a model's word on one window or pass, its interval `doubt` times as wide."""
        self.last_wear_um = forecast.wear_um
        if forecast.rul_s is None or forecast.rul_low_s is None or forecast.rul_high_s is None:
            return
        likely = age_s + forecast.rul_s
        self.end_s = Interval(
            likely,
            likely - doubt * (forecast.rul_s - forecast.rul_low_s),
            likely + doubt * (forecast.rul_high_s - forecast.rul_s),
        )

    def inspect(self, age_s: float, wear_um: float, prior: Prior) -> None:
        """Takes in the worst flute's wear as of `age_s`, which may be before the last forecast."""
        self.last_wear_um = wear_um

    def remaining_s(self, age_s: float, prior: Prior) -> Interval:
        """Counts down by age between forecasts, and changes nothing."""
        spread = 2.718281828 ** (1.645 * prior.log_life_sd)
        life_s = prior.median_life_s
        end_s = self.end_s or Interval(life_s, life_s / spread, life_s * spread)
        return Interval(*(max(0.0, each - age_s) for each in (end_s.likely, end_s.low, end_s.high)))

    def wear_um(self, age_s: float, prior: Prior) -> float | None:
        return self.last_wear_um
