"""Runs of one answer."""

import numpy as np

from personfit.core import Floats, Ints


def run_lengths(answers: Ints | Floats) -> Ints:
    """For each cell, how many answers in a row have been the same, up to and with it."""
    place, starts = np.arange(answers.shape[1], dtype=np.int16), np.zeros(answers.shape, np.int16)
    np.multiply(answers[:, 1:] != answers[:, :-1], place[1:], out=starts[:, 1:])
    lengths: Ints = place - np.maximum.accumulate(starts, axis=1) + 1
    return lengths
