"""Plans routes on a horizontal grid around the lava and obstacles found so far. Unknown columns are free."""

import heapq
import math
from itertools import product

from rocket_agent.spatial.block_grid import Column, get_column
from rocket_agent.spatial.memory import PositionXZ

_NEIGHBORHOOD = tuple(product((-1, 0, 1), repeat=2))
_PLAYER_CORNERS = tuple(product((-0.3, 0.3), repeat=2))
_SAMPLES_PER_BLOCK = 4
_UNVISITED_COST = 50.0  # of a step from beside lava to a column whose floor the player has not stood on
_MAX_EXPANSION_COUNT = 2000


class RouteMap:
    """A route stays one column away from lava. If it starts closer, it retraces its steps."""

    def __init__(self) -> None:
        self.obstacles: set[Column] = set()
        self._lava: set[Column] = set()
        self._margin: set[Column] = set()  # the lava and its neighbours
        self._visited_columns: set[Column] = set()

    def add_lava(self, column: Column) -> None:
        """Record that `column` has lava."""
        self._lava.add(column)
        self._margin.update((column[0] + dx, column[1] + dz) for dx, dz in _NEIGHBORHOOD)

    def is_near_lava(self, position: PositionXZ) -> bool:
        """Return whether `position` is in or next to a column with lava."""
        return get_column(position) in self._margin

    def find_waypoint(self, start: PositionXZ, goal: PositionXZ) -> PositionXZ | None:
        """Return the next position from the player at `start` to `goal`, or None if none is found."""
        self._visited_columns.add(get_column(start))
        if self._is_segment_free(start, goal):
            return goal
        column = self._find_next_column(get_column(start), get_column(goal))
        if column == get_column(goal):
            return goal
        return column and (column[0] + 0.5, column[1] + 0.5)

    def _is_segment_free(self, start: PositionXZ, end: PositionXZ) -> bool:
        if not (self._margin or self.obstacles):
            return True
        sample_count = math.ceil(_SAMPLES_PER_BLOCK * math.dist(start, end)) + 1
        for index in range(1, sample_count + 1):
            x, z = (a + (b - a) * index / sample_count for a, b in zip(start, end, strict=True))
            corners = (get_column((x + dx, z + dz)) for dx, dz in _PLAYER_CORNERS)
            if self.is_near_lava((x, z)) or not self.obstacles.isdisjoint(corners):
                return False
        return True

    def _find_next_column(self, start: Column, goal: Column) -> Column | None:
        """Run A*, and return the first step of its route."""
        queue: list[tuple[float, float, Column, Column]] = [(0.0, 0.0, start, start)]
        expanded: set[Column] = set()
        while queue and len(expanded) < _MAX_EXPANSION_COUNT:
            _, cost, column, first_step = heapq.heappop(queue)
            if column == goal:
                return None if goal in self._lava else first_step
            if column in expanded:
                continue
            expanded.add(column)
            for dx, dz in _NEIGHBORHOOD:
                neighbor = column[0] + dx, column[1] + dz
                if neighbor not in expanded and self._can_step(column, neighbor):
                    is_risky = column in self._margin and neighbor not in self._visited_columns
                    total = cost + (_UNVISITED_COST if is_risky else math.hypot(dx, dz))
                    # The weight keeps a long route from expanding every column near the straight line.
                    priority = total + 1.2 * math.dist(neighbor, goal)
                    step = neighbor if column == start else first_step
                    heapq.heappush(queue, (priority, total, neighbor, step))
        return None

    def _can_step(self, source: Column, target: Column) -> bool:
        hazards = self._lava if source in self._margin else self._margin
        crossed_columns = {target, (source[0], target[1]), (target[0], source[1])} - {source}
        return hazards.isdisjoint(crossed_columns) and self.obstacles.isdisjoint(crossed_columns)
