"""The operators' board, the API and the reports."""

from tests.acceptance.board.chain import *  # noqa: F403
from tests.acceptance.board.forms import *  # noqa: F403
from tests.acceptance.board.guards import *  # noqa: F403
