"""Where a real machine's signals and context come from."""

from typing import Literal

from edgelife.plant.values import Expanded, Section


class NiSource(Section):
    kind: Literal["ni"]


class Control(Section):
    url: Expanded


class Recorder(Section):
    pass
