"""Sets imported windows against their signature, by the very stage that does so live."""

from itertools import count

from msgspec.structs import replace

from edgelife.messages import NameJob, NewEdge, Prediction, Record, Window
from edgelife.plant import Plant
from edgelife_inference.stage import InferenceStage

MACHINE = "import"
_TOOL = "T"


class Rises:
    """Is given one tool's recordings in order, and learns from the past alone."""

    def __init__(self) -> None:
        plant = Plant.model_validate({"machines": {MACHINE: {"tools": {_TOOL: {}}}}})
        self._stage, self._numbers = InferenceStage(plant, {}), count(1)
        self._life: str | None = None
        self._jobs: dict[str, str] = {}
        self._job = ""
        self.now_ns = 0
        """When the next recording is to start."""

    def begin(self, life: str, conditions: str) -> None:
        """Each set of cutting conditions is a job, with a signature of its own."""
        job = self._jobs.setdefault(conditions, f"job {len(self._jobs)}")
        if job != self._job:
            self._stage.process([NameJob(*self._command(), job)])
        if life != self._life:
            self._stage.process([NewEdge(*self._command(), _TOOL, "not_given")])
        self._life, self._job = life, job

    def added_to(self, window: Window) -> Window:
        """With the rise columns, once the tool has a signature. It must see the air's too."""
        self.now_ns = window.time_ns
        outputs: list[Record] = self._stage.process(
            [replace(window, seq=next(self._numbers), tool=_TOOL)]
        )
        seen = (each.observed for each in outputs if isinstance(each, Prediction))
        return next((each for each in seen if isinstance(each, Window)), window)

    def _command(self) -> tuple[str, int, int, str, str]:
        number = next(self._numbers)
        return MACHINE, number, self.now_ns, f"import-{number}", "import"
