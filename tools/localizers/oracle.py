"""A localizer that reads the world's ground truth."""

import numpy as np

from rocket_agent.game import Frame, Point
from rocket_agent.parts import World
from rocket_agent.tools.localizers.query import parse_query, rank_points
from rocket_agent.truth import require_ground_truth

_SAMPLE_GRID = np.s_[2::4, 2::4]


class OracleLocalizer:
    """Locates targets without error, but only those that are visible in the frame."""

    def attach(self, world: World) -> None:
        """Read labels from `world`. Raises `InputError` if it has no ground truth."""
        self._truth = require_ground_truth(world, "The oracle localizer")

    def check_target(self, description: str) -> None:
        """Raise `InputError` if `description` names no label of the attached world."""
        parse_query(description, tuple(self._truth.label_names))

    def locate(self, frame: Frame, description: str) -> list[Point]:
        """Return the pixels of `frame` that match `description`, best first."""
        names = tuple(self._truth.label_names)
        query, view = parse_query(description, names), self._truth.view(frame)
        for labels, colors in zip(query.choices, query.coat_colors, strict=True):
            surfaces = np.isin(view.labels, labels)
            if colors:
                sheep_ids = [entity.id for entity in self._truth.entities() if entity.color in colors]
                surfaces &= (view.labels != names.index("sheep")) | np.isin(view.entities, sheep_ids)
            if (mask := surfaces[view.surfaces[_SAMPLE_GRID]]).any():
                return rank_points(mask, view.distance(_SAMPLE_GRID), query.order, frame.shape)
        return []
