"""Fitting the tracker's box to the block that the game outlines.

No fixed box suits both a distant block and one that fills the frame, and in a wall of identical blocks the
outline is the only edge. The crosshair's ray passes through a few cells, whose edges are projected into the
frame from the pose. The target is the cell whose projected edges are dark.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rocket_agent.game import FRAME_HEIGHT, Cell, Frame, Mask, Point, Pose
from rocket_agent.parts import Cue
from rocket_agent.policy.data.region_growing import compute_colour_similarity, dilate_mask
from rocket_agent.rules import BLOCKS
from rocket_agent.spatial import camera
from rocket_agent.spatial.block_grid import BLOCK_REACH
from rocket_agent.tools.trackers.masks import get_bounding_box

SEARCH_INTERVAL, INITIAL_SEARCH_FRAMES = 4, 4  # every 4th frame is searched; first only the latest 4
# An edge's contrast is how much darker it is than both sides, as a fraction of their brightness.
MIN_CONTRAST, MAX_CONTRAST = 0.06, 0.25
MIN_OUTLINE_SCORE = 0.1  # contrast summed over a block's edges
MIN_COVERAGE, MIN_CONTAINMENT = 0.6, 0.75  # of the block by a mask; of the mask by the block's bounds
TRUNK_BOX_EXTENT, TRUNK_MASK_EXTENT = 1, 6  # blocks above and below a log
MIN_TRUNK_MARGIN = 0.15  # by which vertical colour similarity exceeds horizontal, in a trunk
EDGE_MARGIN = 10  # pixels by which a tracker's mask may stop short of the block's edges

_SQUARE = np.array([(0, 0), (0, 1), (1, 1), (1, 0)])
_EDGE_SAMPLES = np.linspace(0, 1, 48)
_NORMAL_OFFSETS = np.arange(-3, 3.5, 0.5)  # pixels; the central five are compared with pixels 2 px away
_NEAR_PLANE = 0.05  # blocks in front of the eye


class PosedFrame(NamedTuple):
    frame: Frame
    pose: Pose | None


class Face(NamedTuple):
    cell: Cell
    axis: int
    side: int  # 0 at the cell's low end of that axis, 1 at its high end
    extent: int = 0  # blocks that are added above and below

    def is_front_facing(self, pose: Pose) -> bool:
        """Return whether the eye of `pose` is on the outer side of this face."""
        return (pose.eye[self.axis] > self.cell[self.axis] + self.side) == self.side

    def project_edges(self, frame: Frame, pose: Pose) -> list[NDArray[np.float64]]:
        """Return pixel positions along each of the four edges, without those behind the near plane."""
        corners = np.insert(_SQUARE, self.axis, self.side, axis=1)
        corners = corners * (1, 1 + 2 * self.extent, 1) - (0, self.extent, 0) + self.cell
        camera_corners = (corners - pose.eye) @ camera.compute_axes(pose).T
        points = (
            camera_corners[:, None]
            + _EDGE_SAMPLES[:, None] * (np.roll(camera_corners, -1, axis=0) - camera_corners)[:, None]
        )
        height, width = frame.shape[:2]
        focal, centre = (
            camera.compute_focal_length(pose) * height / FRAME_HEIGHT,
            ((width - 1) / 2, (height - 1) / 2),
        )
        clipped = (edge[edge[:, 2] > _NEAR_PLANE] for edge in points)
        return [centre + focal * edge[:, :2] / edge[:, 2:] for edge in clipped]

    def render_mask(self, frame: Frame, pose: Pose) -> Mask:
        """Return this face's mask in `frame` from `pose`. It is empty for a back face."""
        canvas = np.zeros(frame.shape[:2], np.uint8)
        if self.is_front_facing(pose) and len(outline := np.concatenate(self.project_edges(frame, pose))):
            cv2.fillConvexPoly(canvas, cv2.convexHull(outline.round().astype(np.int32)), (1,))
        return canvas.view(np.bool_)

    def offset_cell(self, axis: int, blocks: int) -> "Face":
        """Return the same face of the cell that is offset by `blocks` along `axis`."""
        x, y, z = (coordinate + blocks * (index == axis) for index, coordinate in enumerate(self.cell))
        return self._replace(cell=(x, y, z))

    def compute_edge_contrasts(self, frame: Frame, pose: Pose) -> list[float]:
        """Return the contrast of each edge that lies inside `frame`."""
        grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32) + 4  # damps noise in dark areas
        inside = (
            edge[((edge > 4) & (edge < np.subtract(grey.shape[::-1], 5))).all(axis=1)]
            for edge in self.project_edges(frame, pose)
        )
        return [
            _compute_edge_contrast(grey, edge)
            for edge in inside
            if len(edge) >= 8 and np.ptp(edge, axis=0).max() >= 6
        ]


class BlockProjection(NamedTuple):
    """The projection of a block into one frame."""

    cue: Cue  # a point on each exposed face, and their bounding box
    exposed: Mask
    bounds: Mask  # the block's projection without occlusion

    def matches_mask(self, mask: Mask | None) -> bool:
        """Return whether `mask`, a tracker's output, still covers the block."""
        return (
            mask is not None
            and mask[self.exposed].mean() >= MIN_COVERAGE
            and self.bounds[mask].mean() >= MIN_CONTAINMENT
        )

    def refine_mask(self, mask: Mask) -> Mask:
        """Return `mask` clipped to `bounds` and extended to the corners, which a tracker rounds off."""
        return (mask & self.bounds) | (dilate_mask(mask, EDGE_MARGIN) & self.exposed)


@dataclass(frozen=True)
class Block:
    exposed: tuple[Face, ...]  # the faces whose outline was detected
    in_trunk: bool  # then the whole trunk is the target

    def project_faces(self, frame: Frame, pose: Pose) -> BlockProjection | None:
        """Return the block's projection into `frame` from `pose`, or None if it is outside the frame."""

        def render_visible_faces(extent: int) -> list[Mask]:
            faces = (face._replace(extent=extent) for face in self.exposed)
            return [mask for face in faces if (mask := face.render_mask(frame, pose)).any()]

        if not (
            masks := render_visible_faces(0) or (self.in_trunk and render_visible_faces(TRUNK_BOX_EXTENT))
        ):
            return None

        def render_faces(faces: Sequence[Face], extent: int) -> Mask:
            extended = [face._replace(extent=extent) for face in faces if self.in_trunk]
            return np.logical_or.reduce([face.render_mask(frame, pose) for face in (*faces, *extended)])

        box = get_bounding_box(render_faces(self.exposed, TRUNK_BOX_EXTENT))
        bounds = render_faces(
            _list_faces(self.exposed[0].cell) if self.in_trunk else self.exposed, TRUNK_MASK_EXTENT
        )
        return BlockProjection(
            Cue(points=tuple(map(_compute_centroid, masks)), box=box), np.logical_or.reduce(masks), bounds
        )


def find_outlined_block(posed_frames: Sequence[PosedFrame], name: str) -> Block | None:
    """Return the outlined block under the crosshair in the first of `posed_frames`, or None.

    Args:
        posed_frames: The event's frame, followed by earlier ones.
        name: The block's name, or "" if it is unknown.
    """
    samples = [
        (frame, pose, dict(_trace_crosshair_ray(pose)))
        for frame, pose in posed_frames[::SEARCH_INTERVAL]
        if pose
    ]
    if not samples:
        return None
    # A near block's edges are out of frame. A plant has none, so a wider search finds the block behind it.
    is_solid = name in BLOCKS and BLOCKS[name].hardness != 0
    exposed = _find_exposed_faces(samples[:INITIAL_SEARCH_FRAMES]) or (
        _find_exposed_faces(samples) if is_solid else ()
    )
    if not exposed:
        return None
    frame, pose, _ = samples[0]
    return Block(exposed, in_trunk=name.endswith("_log") if name else _is_trunk(exposed, frame, pose))


def _is_trunk(exposed: Sequence[Face], frame: Frame, pose: Pose) -> bool:
    """Return whether the block's colours continue vertically but not horizontally."""
    face = max(exposed, key=lambda face: (face.axis != 1, face.render_mask(frame, pose).sum()))
    if face.axis == 1:
        return False
    face_mask = face.render_mask(frame, pose)
    vertical, horizontal = (
        max(
            compute_colour_similarity(frame, face_mask, face.offset_cell(axis, step).render_mask(frame, pose))
            for step in (-1, 1)
        )
        for axis in (1, 2 - face.axis)
    )
    return vertical - horizontal > MIN_TRUNK_MARGIN


def _find_exposed_faces(samples: Sequence[tuple[Frame, Pose, Mapping[Cell, Face]]]) -> tuple[Face, ...]:
    def score_outline(cell: Cell) -> float:
        edges = (
            entry_faces[cell].compute_edge_contrasts(frame, pose)
            for frame, pose, entry_faces in samples
            if cell in entry_faces
        )
        return sum(
            max(sum(min(contrast, MAX_CONTRAST) - MIN_CONTRAST for contrast in face), 0) for face in edges
        )

    score, cell = max((score_outline(cell), cell) for cell in samples[0][2])
    if score < MIN_OUTLINE_SCORE:
        return ()
    exposed = {
        face
        for frame, pose, entry_faces in samples
        if cell in entry_faces
        for face in _list_faces(cell)
        if face == entry_faces[cell]
        or (face.is_front_facing(pose) and _is_outlined(face.compute_edge_contrasts(frame, pose)))
    }
    return tuple(sorted(exposed))


def _list_faces(cell: Cell) -> list[Face]:
    return [Face(cell, axis, side) for axis in range(3) for side in range(2)]


def _trace_crosshair_ray(pose: Pose) -> Iterator[tuple[Cell, Face]]:
    """Yield each cell within reach that the crosshair's ray enters, with its entry face."""
    path = np.floor(pose.eye + np.arange(0, BLOCK_REACH, 0.01)[:, None] * camera.compute_ray(pose)).astype(
        int
    )
    steps = np.diff(path, axis=0)
    for index in np.flatnonzero(steps.any(axis=1)):
        x, y, z = path[index + 1].tolist()
        axis = int(np.abs(steps[index]).argmax())
        yield (x, y, z), Face((x, y, z), axis, int(steps[index, axis] < 0))


def _compute_edge_contrast(grey: NDArray[Any], edge: NDArray[np.float64]) -> float:
    right, down = (edge[-1] - edge[0]) / np.linalg.norm(edge[-1] - edge[0])
    band = (edge[:, None] + _NORMAL_OFFSETS[:, None] * (-down, right)).astype(np.float32)
    brightness = cv2.remap(grey, band[..., 0], band[..., 1], cv2.INTER_LINEAR)
    return float(
        np.median(1 - brightness[:, 4:-4] / np.minimum(brightness[:, :-8], brightness[:, 8:]), axis=0).max()
    )


def _is_outlined(contrasts: list[float]) -> bool:
    """The highest of `contrasts` is ignored, because a hidden face shares one edge with an exposed face."""
    return len(contrasts) > 1 and float(np.mean(sorted(contrasts)[:-1])) > MIN_CONTRAST


def _compute_centroid(mask: Mask) -> Point:
    moments = cv2.moments(mask.view(np.uint8), binaryImage=True)
    return round(moments["m10"] / moments["m00"]), round(moments["m01"] / moments["m00"])
