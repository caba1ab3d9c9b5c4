"""Where the past is kept, and who is told of events."""

from edgelife.plant.values import Section


class History(Section):
    pass
