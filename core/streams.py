"""Random streams, one for each decision, that no library upgrade can change."""

import hashlib
import json
from collections.abc import Sequence
from statistics import NormalDist
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

SEED_LIMIT = 10**15  # a spreadsheet keeps 15 digits
T = TypeVar("T")
_NORMAL = NormalDist()


class Stream:
    """Random numbers keyed by a SHA-256 of seed, purpose and place.

    Arrays are the raw output of PCG64, which NumPy keeps stable, unlike its distributions.
    Single numbers come from hashing on, which is far cheaper than starting a generator.

    Parameters
    ----------
    seed
        Usually the seed that `render` was given.
    purpose
        A word that keeps this stream apart from others of the same seed.
    *place
        Further words or whole numbers that do so.

    Examples
    --------
    >>> yoked.Stream(1, "lines").below(10) == yoked.Stream(1, "lines").below(10)
    True
    """

    def __init__(self, seed: int, purpose: str, *place: str | int) -> None:
        self._key = self._chain = hashlib.sha256(json.dumps([seed, purpose, *place]).encode()).digest()
        self._bits: np.random.PCG64 | None = None

    def _word(self) -> int:
        self._chain = hashlib.sha256(self._chain).digest()
        return int.from_bytes(self._chain[:8], "big")

    def raw(self, count: int) -> NDArray[np.uint64]:
        """Draw random bits.

        Parameters
        ----------
        count
            How many words.

        Returns
        -------
        numpy.ndarray
            Unsigned 64-bit words.
        """
        self._bits = self._bits or np.random.PCG64(int.from_bytes(self._key[:16], "big"))
        return self._bits.random_raw(count)

    def below(self, limit: int) -> int:
        """Draw a whole number.

        Parameters
        ----------
        limit
            One more than the highest.

        Returns
        -------
        int
            From 0 to `limit` − 1.
        """
        return self._word() * limit >> 64

    def permutation(self, count: int) -> NDArray[np.intp]:
        """Draw an order.

        Parameters
        ----------
        count
            How many places.

        Returns
        -------
        numpy.ndarray
            0 to `count` − 1, each once.
        """
        return np.argsort(self.raw(count), kind="stable")

    def shuffled(self, items: Sequence[T]) -> list[T]:
        """Put items in a random order.

        Parameters
        ----------
        items
            They stay as they are.

        Returns
        -------
        list
            The same items.
        """
        return [items[index] for index in self.permutation(len(items)).tolist()]

    def uniform(self) -> float:
        """Draw from the uniform distribution.

        Returns
        -------
        float
            Strictly between 0 and 1.
        """
        return ((self._word() >> 12) + 0.5) / 2**52

    def normal(self) -> float:
        """Draw from the standard normal distribution.

        Returns
        -------
        float
            Its last digit may differ between machines.
        """
        return _NORMAL.inv_cdf(self.uniform())
