"""The default model: a blend of the clock and a few small regressions, with no settings."""

from edgelife_training.auto.training import train

__all__ = ["train"]
