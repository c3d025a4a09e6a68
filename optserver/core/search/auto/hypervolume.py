"""The hypervolume that candidates would add to a front, for any number of objectives.

It is measured along rays from the reference point (Deng and Zhang, 2019): the volume is the mean of each ray's
dominated length to the power m.
"""

import numpy as np

from optserver.core.arrays import Floats

RAYS = 768
MARGIN = 0.2  # of the front's range, between its worst values and the reference point


class Hypervolume:
    def __init__(self, extent: Floats, rng: np.random.Generator, margin: float = MARGIN) -> None:
        """Starts empty. The points of `extent`, (n, m), set the scale and the reference point."""
        count = extent.shape[1]
        self.span = np.maximum(np.ptp(extent, axis=0), 1e-12 * abs(extent).max(axis=0) + 1e-200)
        self._reference = extent.max(axis=0) + margin * self.span
        if count == 2:
            angles = (np.arange(RAYS) + rng.uniform(0.01, 0.99, RAYS)) * np.pi / 2 / RAYS
            rays = np.array([np.cos(angles), np.sin(angles)])
        else:
            rays = abs(rng.standard_normal((count, RAYS))) + 1e-9
        self._inverse_rays = (np.linalg.norm(rays, axis=0) / rays).astype(np.float32)
        self._covered = np.zeros((1, RAYS), dtype=np.float32)

    def cover(self, objectives: Floats) -> Floats:
        """(..., m) to (..., rays): the volume that each point dominates along each ray."""
        depth = ((self._reference - objectives) / self.span).clip(0, 100).astype(np.float32)
        lengths = depth[..., :1] * self._inverse_rays[0]
        for k in range(1, depth.shape[-1]):
            np.minimum(lengths, depth[..., k : k + 1] * self._inverse_rays[k], out=lengths)
        volume = lengths.copy()
        for _ in range(1, depth.shape[-1]):
            volume *= lengths
        return volume

    def gain(self, cover: Floats) -> Floats:
        """(n, outcomes, rays) to (n,): the mean over the outcomes."""
        return np.maximum(cover - self._covered, 0).mean(axis=(1, 2), dtype=float)

    def add(self, objectives: Floats) -> None:
        """(n, outcomes, m), or (n, 1, m) for what is certain."""
        self._covered = np.maximum(self._covered, self.cover(objectives).max(axis=0, initial=0))
