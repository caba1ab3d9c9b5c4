"""The table of models. To add one, write its `train` function and give it a line here."""

from collections.abc import Callable, Sequence
from importlib import import_module

from edgelife.bundle import Bundle
from edgelife.dataset import Dataset
from edgelife.errors import UserError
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
BASELINE_MODEL = "clock"
_WITHOUT_SETTINGS = {"auto", "clock"}


def check_choice(names: Sequence[str], settings: Settings) -> None:
    """Refuses an unknown model, and settings that none of the models would heed."""
    for name in names:
        if name not in MODELS:
            raise UserError(f"there is no model {name!r}; choose from {', '.join(MODELS)}")
    if _WITHOUT_SETTINGS.issuperset(names) and settings != Settings(seed=settings.seed):
        raise UserError(f"{names[0]} has no settings; drop them, or choose a --model such as bigru")


def train_model(
    name: str, dataset: Dataset, limit_um: float, settings: Settings | None = None
) -> Bundle:
    """The same lives and settings give the same model. Raises UserError if they cannot teach it."""
    check_choice([name], Settings())
    module, function = MODELS[name].split(":")
    train: Train = getattr(import_module(f"edgelife_training.{module}"), function)
    return train(dataset, limit_um, settings or Settings())
