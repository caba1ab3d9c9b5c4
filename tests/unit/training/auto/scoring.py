from edgelife_training.scores import score_estimates
from edgelife_training.streaming import stream


def score(bundle, dataset):
    return score_estimates(stream(bundle, dataset), bundle.manifest.prior.limit_um)
