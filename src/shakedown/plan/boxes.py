"""Boxes of whole cells, for inputs that are generated at a size."""

import functools
import math

Box = tuple[int, int, int]
_REACH = 600  # from the cube's side: further only boxes of billions of cells could be


@functools.cache
def box_of(cells: float, longest_over_shortest: float = 2) -> Box:
    """The nearest in count, and among those the nearest to a cube. Longest side first."""
    side = max(1.0, cells) ** (1 / 3)
    lengths = range(int(max(1, side / longest_over_shortest, side - _REACH)), math.ceil(side) + 1)
    boxes = (
        (max(middle, round(cells / (short * middle))), middle, short)
        for short in lengths
        for middle in range(short, int(min(short * longest_over_shortest, side + _REACH)) + 1)
    )
    fitting = (box for box in boxes if box[0] <= longest_over_shortest * box[2])
    return min(fitting, key=lambda box: (abs(math.prod(box) - cells), box[0] / box[2]))
