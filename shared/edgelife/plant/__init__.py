"""The plant file: one YAML file that describes the machines, their tools, and the services."""

from edgelife.plant.loading import load_plant
from edgelife.plant.schema import Machine, Plant, Tool

__all__ = ["Machine", "Plant", "Tool", "load_plant"]
