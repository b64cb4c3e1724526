"""The MR8 filter bank of Varma and Zisserman, applied in the frequency domain.

Edge and bar filters are the first and second derivatives across a Gaussian three times as long as it is wide, in six
directions at widths 1, 2 and 4 px. With a Gaussian and its Laplacian at 10 px that makes 38 filters. Keeping each
kind's strongest direction leaves eight responses a pixel.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from weftscan.kernels.jit import F32

WIDTHS = (1, 2, 4)
ANGLES = np.arange(6) * np.pi / 6  # of the direction across the filter; 0 answers to lines along the warp
ELONGATION = 3
ROUND_SIGMA = 10
PAD_PX = 12  # mirrored on each side: one sigma of the longest filter
COARSEST = 4
# Each filter's absolute values sum to 1, the bank's usual scaling. These undo the sums for a unit Gaussian.
EDGE_GAIN, BAR_GAIN, LAPLACIAN_GAIN = np.sqrt(np.pi / 2), np.sqrt(2 * np.pi * np.e) / 4, np.e / 4


def _frequencies(shape: tuple[int, int], step: int) -> tuple[F32, F32]:
    along, across = ((2 * np.pi * np.fft.fftfreq(size, step)).astype(np.float32) for size in shape)
    return along[:, None], across[None, :]


@lru_cache(maxsize=8)
def _oriented_gains(shape: tuple[int, int], width: int, step: int) -> F32:
    """(6, *shape) gains that give each bar filter as the real part and its edge filter as the imaginary part."""
    along, across = _frequencies(shape, step)
    cos, sin = (width * turn(ANGLES).astype(np.float32)[:, None, None] for turn in (np.cos, np.sin))
    u, v = across * cos + along * sin, along * cos - across * sin
    envelope = np.exp(-0.5 * np.minimum(u * u + ELONGATION**2 * v * v, 60))  # the floor keeps denormals away
    gains: F32 = (np.float32(BAR_GAIN) * u * u - np.float32(EDGE_GAIN) * u) * envelope
    return gains


@lru_cache(maxsize=8)
def _round_gains(shape: tuple[int, int], sigma: int, step: int) -> NDArray[np.complex64]:
    """Gains that give the Gaussian as the real part and its Laplacian as the imaginary part."""
    along, across = _frequencies(shape, step)
    squared = sigma**2 * (along * along + across * across)
    gains = np.exp(-0.5 * np.minimum(squared, 60)) * (1 + np.complex64(1j * LAPLACIAN_GAIN) * squared)
    return np.asarray(gains, np.complex64)


class Spectrum:
    """An image ready for filtering. A `step` of 2 or 4 gives every second or fourth pixel, at that much less cost."""

    def __init__(self, image: F32) -> None:
        self.shape = image.shape
        sizes = (COARSEST * fft.next_fast_len(-(-(size + 2 * PAD_PX) // COARSEST)) for size in image.shape)
        padding = [(PAD_PX, size - own - PAD_PX) for size, own in zip(sizes, image.shape, strict=True)]
        self._values = fft.fft2(np.pad(image, padding, "symmetric"), norm="forward")
        self._lows: dict[int, NDArray[np.complex64]] = {1: self._values}

    def _low(self, step: int) -> NDArray[np.complex64]:
        """The frequencies that every `step`th pixel can carry."""
        if step not in self._lows:
            rows, columns = (np.fft.ifftshift(np.arange(n // step) - n // step // 2) for n in self._values.shape)
            self._lows[step] = self._values.take(rows, 0).take(columns, 1)
        return self._lows[step]

    def _back(self, spectra: NDArray[np.complex64], step: int) -> NDArray[np.complex64]:
        for axis in (-2, -1):
            # Folding a spectrum in two keeps every second pixel exactly, however fine the filter.
            while spectra.shape[axis] > self._values.shape[axis] // step:
                spectra = np.add(*np.split(spectra, 2, axis))
        first, (lines, width) = PAD_PX // step, (-(-size // step) for size in self.shape)
        filtered: NDArray[np.complex64] = fft.ifft2(spectra, norm="forward", overwrite_x=True)
        return filtered[..., first : first + lines, first : first + width]

    def oriented(self, width: int, step: int = 1) -> tuple[F32, F32]:
        """Edge and bar responses, each (6, lines, columns). A bright bar is positive."""
        band = min(step, width)
        low = self._low(band)
        both = self._back(low * _oriented_gains(low.shape, width, band), step)
        return np.ascontiguousarray(both.imag), np.ascontiguousarray(both.real)

    def round(self, sigma: int, step: int = 1) -> tuple[F32, F32]:
        """The Gaussian and its Laplacian. A bright spot is positive in both."""
        band = step if sigma >= step else 1
        low = self._low(band)
        both = self._back(low * _round_gains(low.shape, sigma, band), step)
        return both.real, both.imag


def mr8(image: NDArray[np.uint8]) -> F32:
    """(8, lines, columns): three edges, three bars, Gaussian and Laplacian, of the standardised image."""
    values = image.astype(np.float32)
    spectrum = Spectrum((values - values.mean()) / max(values.std(), np.float32(1e-3)))
    edges, bars = zip(*(spectrum.oriented(width) for width in WIDTHS), strict=True)
    return np.stack([*(np.abs(kind).max(axis=0) for kind in (*edges, *bars)), *spectrum.round(ROUND_SIGMA)])
