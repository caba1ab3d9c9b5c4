"""Runs many fits on several cores, and keeps each bundle so that a stopped run can resume."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from statistics import median

import msgspec
from joblib import Parallel, delayed
from msgspec.structs import replace
from rich.console import Console
from rich.progress import track

from edgelife.bundle import Bundle, Manifest, load_bundle, save_bundle
from edgelife.dataset import Dataset
from edgelife_training.evaluation import Split
from edgelife_training.models import BASELINE_MODEL, train_model
from edgelife_training.selection import rank_columns
from edgelife_training.settings import Settings
from edgelife_training.streaming import LifeEstimates, stream


@dataclass(frozen=True)
class Entrant:
    model: str
    settings: Settings = Settings()  # noqa: RUF009  (it is frozen)


@dataclass(frozen=True)
class Trial:
    """One entrant on one split."""

    manifest: Manifest
    estimates: list[LifeEstimates]

    @property
    def cpu_s(self) -> float:
        return float(self.manifest.settings["cpu_s"])


@dataclass(frozen=True)
class Bench:
    data: Path
    """The folder of the public data sets."""
    cache: Path
    jobs: int

    def run(
        self, title: str, entrants: Mapping[str, Entrant], splits: Sequence[Split], limit_um: float
    ) -> dict[str, list[Trial]]:
        """Each entrant's trials, in the order of `splits`. Estimates are always streamed afresh."""
        self.cache.mkdir(parents=True, exist_ok=True)
        tasks = (delayed(self._trials)(entrants, split, limit_um) for split in splits)
        running = Parallel(self.jobs, return_as="generator")(tasks)
        done = list(track(running, title, len(splits), console=Console(stderr=True)))
        return {name: [trials[name] for trials in done] for name in entrants}

    def _trials(
        self, entrants: Mapping[str, Entrant], split: Split, limit_um: float
    ) -> dict[str, Trial]:
        bundles = {name: self._fit(it, split.training, limit_um) for name, it in entrants.items()}
        return {
            name: Trial(bundle.manifest, stream(bundle, split.held_out))
            for name, bundle in bundles.items()
        }

    def _fit(self, entrant: Entrant, dataset: Dataset, limit_um: float) -> Bundle:
        model, settings = entrant.model, entrant.settings
        recipe = model, settings, limit_um, dataset.about, [x.fingerprint for x in dataset.lives]
        path = self.cache / f"{model}-{sha256(msgspec.json.encode(recipe)).hexdigest()[:16]}.bundle"
        if model == BASELINE_MODEL or not path.exists():
            if model != BASELINE_MODEL and not (settings.features or dataset.about.pass_shape):
                # Shared by a split's entrants, so it must not count as the first one's time.
                rank_columns(dataset, limit_um, settings.target or "rul", settings.seed)
            began_s = time.process_time()
            bundle = train_model(model, dataset, limit_um, settings)
            noted = bundle.manifest.settings | {"cpu_s": time.process_time() - began_s}
            manifest = replace(bundle.manifest, settings=noted)
            save_bundle(Bundle(manifest, bundle.graph, bundle.sample), path)
        return load_bundle(path)


def median_cpu_s(trials: Sequence[Trial]) -> str:
    return f"{median(trial.cpu_s for trial in trials):.1f}"


def pooled(trials: Sequence[Trial]) -> list[LifeEstimates]:
    return [each for trial in trials for each in trial.estimates]
