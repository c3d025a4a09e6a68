"""What is believed of a Gaussian process's hyperparameters before any result; eq. 10 of docs/auto.md."""

from dataclasses import dataclass, replace

from optserver.core.surrogate.kernel import Weights


@dataclass(frozen=True)
class Prior:
    mean: Weights
    """Of each weight's logarithm, which is normal."""
    std: Weights
    firmness: float
    """Pulls the variables' length scales together: more is steadier with few results, and slower to learn."""
    tails: float
    """That pull's degrees of freedom: the fewer, the sooner a single variable can stand out."""
    least_offset: float = 0.0
    """Of the warps that are tried. A larger one magnifies the lowest values less."""


FOR_BEST = Prior(
    Weights(0, -0.5, -2, -2, -2, -3, noise=-7, precision=-1, growth=-2, rough=-4),
    Weights(3, 3, 3, 3, 3, 3, noise=5, precision=1.5, growth=2, rough=4),
    firmness=5,
    tails=20,
    least_offset=0.3,
)
# Along a front, one variable often decides an objective nearly alone, and the middle matters as much as the low ends.
FOR_FRONT = replace(FOR_BEST, mean=FOR_BEST.mean._replace(bowl=-0.5, squares=-2), tails=4, least_offset=0.5)
# A curve is nearly linear in the variables, even where its distance from the target is not.
FOR_CURVE = replace(
    FOR_BEST,
    mean=FOR_BEST.mean._replace(linear=2, bowl=-3, slopes=3, squares=-1, noise=-9, precision=-3.8, growth=0, rough=-12),
    std=FOR_BEST.std._replace(precision=0.5, growth=0.6),
    firmness=20,
)
# For predictions anywhere in the space: no place is special, and a variable may have no effect at all.
FOR_PREDICTION = replace(
    FOR_FRONT,
    mean=FOR_FRONT.mean._replace(growth=-6),
    std=FOR_FRONT.std._replace(growth=1),
    firmness=2,
    tails=2,
)
# For a solver that is known to be noisy. Its lowest results are lucky, so no warp may magnify them.
FOR_NOISE = replace(
    FOR_BEST,
    mean=FOR_BEST.mean._replace(noise=-3, growth=-4),
    std=FOR_BEST.std._replace(noise=2, growth=1.5),
    least_offset=0.5,
)
FOR_OUTLIERS = replace(FOR_BEST, least_offset=0.5)
ROTATION = 0.38  # for each coordinate: pulls rotated axes towards the variables' own (an LKJ prior)
