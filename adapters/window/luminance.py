"""Making a monitor's luminance linear in the grey level, from its gamma or from a calibration that PsychoPy stored.

A gun's light follows `(offset + (1 − offset) × drive) ** gamma`, for a drive from 0 to 1. The offset is 0 in PsychoPy's
equation 1, and stands for the brightness setting in its equations 2 and 4. The inverse is applied to each pixel as it
is drawn, not in the graphics card, so that the pixel check reads it back, and no driver can ignore it.
"""

import math
from collections.abc import Sequence

import numpy as np

from yoked.core.errors import Problem, no_such, quote, require_extra

GUNS = 3


def drives(gamma: Sequence[float], offset: Sequence[float]) -> list[int]:
    """What red, green and blue are driven at for each of their 256 levels, as Pillow's `point` takes it."""
    power, floor = (np.resize(values, GUNS)[:, None] for values in (gamma, offset))
    share = np.linspace(0, 1, 256)
    drive = (((1 - share) * floor**power + share) ** (1 / power) - floor) / (1 - floor)
    return [round(value) for value in 255 * drive.ravel()]


def stored_monitor(name: str) -> dict[str, object]:
    """The window's options from the latest calibration of a monitor in PsychoPy's Monitor Center."""
    require_extra("lab")
    from psychopy import monitors

    if name not in (names := sorted(monitors.getAllMonitors())):
        folder = monitors.calibTools.monitorFolder
        raise Problem(f"{no_such('monitor', name, names)} PsychoPy keeps them in {folder}", "monitor")
    try:
        monitor = monitors.Monitor(name, autoLog=False)
        gamma = None if monitor.gammaIsDefault() else np.ravel(monitor.getGamma()).tolist()
        grid, equation = monitor.getGammaGrid(), monitor.getLinearizeMethod()
        sizes = {"monitor_width_cm": monitor.getWidth(), "distance_cm": monitor.getDistance()}
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise Problem(f"PsychoPy cannot read the monitor {quote(name)}: {error}", "monitor") from None
    if equation == 3:
        raise Problem(f"{quote(name)} is linearised by interpolation; allowed are the equations 1, 2 and 4", "monitor")
    if gamma is None:
        return sizes
    is_fitted = grid is not None and equation in (2, 4) and np.array_equal(grid[1:, 2], gamma)
    offsets = [_offset(equation, *map(float, gun)) for gun in grid[1:]] if is_fitted else None
    return sizes | {"gamma": [round(value, 4) for value in gamma], "gamma_offset": offsets}


def _offset(equation: int, darkest: float, brightest: float, gamma: float, _: float, b: float, __: float) -> float:
    """From a gun's row of the grid. Equation 2 is L = (a + bx)^γ, and equation 4 is L = a + (b + kx)^γ."""
    at_black = darkest if equation == 2 else max(b, 0) ** gamma
    if not (at_black >= 0 and brightest > darkest):
        raise Problem("this calibration's gamma grid is incomplete; fit it again in the Monitor Center", "monitor")
    return round(math.pow(at_black / (at_black + brightest - darkest), 1 / gamma), 5)
