"""Acquisition that survives a real machine. Each subject has a module in `acquisition/`."""

from tests.acceptance.acquisition.chassis import *  # noqa: F403
from tests.acceptance.acquisition.control import *  # noqa: F403
from tests.acceptance.acquisition.cutting import *  # noqa: F403
from tests.acceptance.acquisition.recordings import *  # noqa: F403
from tests.acceptance.acquisition.spooling import *  # noqa: F403
