"""Two parts for rocket-agent: `--planner cookbook` and `--localizer bark`."""

import cv2

from rocket_agent import Condition, Interaction, PlanningError
from rocket_agent.game import Frame, Point
from rocket_agent.parts import Situation
from rocket_agent.rules import count_matching
from rocket_agent.steps import Craft, Interact, Step

# The items that the inventory must hold to craft each item.
INGREDIENTS = {
    "oak_planks": {"oak_log": 1},
    "stick": {"oak_planks": 2},
    "crafting_table": {"oak_planks": 4},
    "wooden_pickaxe": {"crafting_table": 1, "stick": 2, "oak_planks": 3},
}


class Cookbook:
    """Plans one step at a time: the agent calls `plan` again when no step is left."""

    def plan(self, situation: Situation) -> list[Step]:
        if not situation.goal.items:
            raise PlanningError(f"The cookbook takes items, not {situation.goal.text!r}.")
        return self._plan_next_step(situation.goal.items, situation)

    def _plan_next_step(self, items: dict[str, int], situation: Situation) -> list[Step]:
        for item, count in items.items():
            if count_matching(situation.inventory, item) >= count:
                continue
            if item in ("oak_log", "#logs"):
                condition = Condition(has={item: count})
                return [Interact(interaction=Interaction.MINE, target="oak log", until=condition)]
            if item not in INGREDIENTS:
                raise PlanningError(f"The cookbook has no recipe for {item}.")
            return self._plan_next_step(INGREDIENTS[item], situation) or [Craft(item=item)]
        return []


class Bark:
    """Finds the voxel world's oak trunks by their colour, largest first."""

    def __init__(self, *, min_pixels: int = 60) -> None:  # --set localizer.min_pixels=200
        self._min_pixels = min_pixels

    def locate(self, frame: Frame, description: str) -> list[Point]:
        if "log" not in description:
            return []
        brown = cv2.inRange(cv2.cvtColor(frame, cv2.COLOR_RGB2HSV), (16, 132, 30), (19, 152, 130))
        _, _, stats, centres = cv2.connectedComponentsWithStats(brown)
        components = sorted(zip(stats[1:, cv2.CC_STAT_AREA], centres[1:].tolist(), strict=True), reverse=True)
        return [(round(x), round(y)) for area, (x, y) in components if area >= self._min_pixels]
