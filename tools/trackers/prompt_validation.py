"""Bounds checks of a segmentation prompt."""

from rocket_agent.errors import InputError
from rocket_agent.game import Frame
from rocket_agent.parts import Cue


def check_cue(cue: Cue, frame: Frame) -> None:
    """Raise `InputError` unless `cue` has a positive point or a box, and all of it is inside `frame`."""
    height, width = frame.shape[:2]
    if not cue.points and cue.box is None:
        raise InputError("The tracker needs a point on the object or a box around it.")
    for x, y in (*cue.points, *cue.negatives):
        if not (0 <= x < width and 0 <= y < height):
            raise InputError(f"The point {x},{y} is outside the {width}×{height} frame.")
    if cue.box is not None:
        x0, y0, x1, y1 = cue.box
        if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
            raise InputError(
                f"The box {x0},{y0},{x1},{y1} must run from its top left to its bottom right corner, "
                f"inside the {width}×{height} frame."
            )
