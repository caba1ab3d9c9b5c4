"""The table of models. To add one, write its `train` function and give it a line here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module

from msgspec import structs

from edgelife.bundle import Bundle
from edgelife.dataset import Dataset
from edgelife.errors import UserError
from edgelife.prior import CUSTOMARY_LIMIT_UM
from edgelife_training.labels import steady_alone, without_wear
from edgelife_training.settings import Settings

Train = Callable[[Dataset, float, Settings], Bundle]
"""Learns from all of a data set's lives, given the wear limit in µm."""

# Named and not imported, so that `clock` and `auto` never load torch.
MODELS = {
    "auto": "auto:train",
    "clock": "clock:train",
    # Of windows, after Fernández de Barrena et al. (2023).
    "bigru": "networks.recurrent:train_bigru",
    "bilstm": "networks.recurrent:train_bilstm",
    "gru": "networks.recurrent:train_gru",
    "lstm": "networks.recurrent:train_lstm",
    "cnn": "networks.cnn:train_cnn",
    "mlp": "networks.mlp:train_mlp",
    "forest": "networks.forest:train_forest",
    # Of passes, after Symmetry 14(11):2243 (2022).
    "cablstm": "networks.cablstm:train_cablstm",
    "conv-bilstm": "networks.cablstm:train_conv_bilstm",
    "pass-bilstm": "networks.recurrent:train_pass_bilstm",
    "pass-lstm": "networks.recurrent:train_pass_lstm",
    "pass-rnn": "networks.recurrent:train_pass_rnn",
    "pass-cnn": "networks.cnn:train_pass_cnn",
}
BASELINE_MODEL, DEFAULT_MODEL = "clock", "auto"
_WITHOUT_SETTINGS = {BASELINE_MODEL, DEFAULT_MODEL}


def check_choice(names: Sequence[str], settings: Settings) -> None:
    """Refuses an unknown model, and settings that none of the models would heed."""
    for name in names:
        if name not in MODELS:
            raise UserError(f"there is no model {name!r}; choose from {', '.join(MODELS)}")
    for_all = Settings(seed=settings.seed, overrun_cost=settings.overrun_cost)
    if _WITHOUT_SETTINGS.issuperset(names) and structs.replace(settings, count_s=None) != for_all:
        raise UserError(f"{names[0]} has no settings; drop them, or choose a --model such as bigru")


def train_model(
    name: str, dataset: Dataset, limit_um: float | None, settings: Settings | None = None
) -> Bundle:
    """The same lives and settings give the same model. Raises UserError if they cannot teach it.

    With no limit, readings of wear are not used, and a life ends only if it came out used up.
    """
    check_choice([name], Settings())
    module, function = MODELS[name].split(":")
    train: Train = getattr(import_module(f"edgelife_training.{module}"), function)
    if name not in _WITHOUT_SETTINGS:
        dataset = steady_alone(dataset)
    if limit_um:
        return train(dataset, limit_um, settings or Settings())
    bundle = train(without_wear(dataset), CUSTOMARY_LIMIT_UM, settings or Settings())
    prior = structs.replace(bundle.manifest.prior, limit_assumed=True)
    return replace(bundle, manifest=structs.replace(bundle.manifest, prior=prior))
