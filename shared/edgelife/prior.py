"""What past lives say about an edge before any sensor has: it travels from bundle to rul stage."""

from msgspec import Struct


class Prior(Struct, frozen=True):
    """Kept under 2 KB, since the rul stage holds one for each model in every snapshot."""

    limit_um: float
    median_life_s: float
    log_life_sd: float
    """Lives are taken to be log-normal."""
    wear_curve_um: tuple[float, ...] = ()
    """Typical wear at equal steps of life, from new to the limit; empty if never measured."""
    calibrated: bool = True
    """False if there were too few lives to check the intervals, which are then wide."""
