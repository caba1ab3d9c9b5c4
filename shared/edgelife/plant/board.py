"""Where the board listens, and who may use it."""

from edgelife.plant.values import Expanded, Port, Section


class Board(Section):
    host: Expanded = "127.0.0.1"
    port: Port = 8400
