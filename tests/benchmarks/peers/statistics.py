"""A row of features for each channel of a (channels, samples) array, in two ways."""

import numpy as np


def scipy_stats(samples):
    from scipy import stats

    mean, std = samples.mean(axis=1), samples.std(axis=1)
    skewness, kurtosis = stats.skew(samples, axis=1), stats.kurtosis(samples, axis=1, fisher=False)
    return _features(mean, std, skewness, kurtosis, samples.min(axis=1), samples.max(axis=1))


def careful_numpy(samples):
    """In float32, a channel at a time so that it stays in cache, with BLAS for the sums."""
    sums = np.empty((6, len(samples)))
    offsets, squares = np.empty((2, samples.shape[1]), np.float32)
    for channel, row in enumerate(samples):
        mean = row.mean()
        np.square(np.subtract(row, mean, out=offsets), out=squares)
        powers = offsets @ offsets, squares @ offsets, squares @ squares
        sums[:, channel] = mean, row.min(), row.max(), *powers
    (mean, low, high), (second, third, fourth) = sums[:3], sums[3:] / samples.shape[1]
    return _features(mean, second**0.5, third / second**1.5, fourth / second**2, low, high)


def _features(mean, std, skewness, kurtosis, low, high):
    rms = np.hypot(mean, std)
    crest = np.maximum(high, -low) / rms
    return np.stack([mean, rms, high, skewness, kurtosis, std, high - low, crest], axis=1)
