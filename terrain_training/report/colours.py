"""One colour per surface, the same in every picture."""

from matplotlib import colormaps

# Without the grey, which reserved labels use.
_COLOURS = [colormaps["tab20"](shade + 2 * hue) for shade in (0, 1) for hue in range(10) if hue != 7]


def surface_colour(index: int) -> tuple[float, float, float, float]:
    return _COLOURS[index % len(_COLOURS)]
