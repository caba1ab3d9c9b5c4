"""`edgelife features` by npTDMS or pandas, with scipy.stats: python -m ... FILE RATE_HZ."""

import sys

import numpy as np

from tests.benchmarks.peers.statistics import scipy_stats


def read(file):
    if file.endswith(".tdms"):
        from nptdms import TdmsFile

        return [channel[:] for channel in TdmsFile.read(file).groups()[0].channels()]
    import pandas as pd

    return [column.to_numpy() for _, column in pd.read_csv(file, dtype=np.float32).items()]


if __name__ == "__main__":
    channels, rate_hz = read(sys.argv[1]), int(sys.argv[2])
    table = np.hstack([scipy_stats(samples.reshape(-1, rate_hz)) for samples in channels])
    np.savetxt(sys.stdout, np.c_[np.arange(len(table)), table], "%.9g", ",", header="features")
