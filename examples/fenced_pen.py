"""A fenced pen with a door, built around the player's start position. That ground must be level."""

from rocket_agent import Condition, Scene, Task
from rocket_agent.conditions import Nearby
from rocket_agent.tasks import TaskStep
from rocket_agent.tasks.build import go_to, goal, group, place


def build_pen(wood: str, radius: int, waypoint: str) -> TaskStep:
    """Return the steps for a square of `wood` fences with a door. The player can reach a `radius` of 2."""
    offsets = range(-radius, radius + 1)
    door = (0, 0, radius)
    fence_cells = [
        (x, 0, z) for x in offsets for z in offsets if radius in (abs(x), abs(z)) and (x, 0, z) != door
    ]
    return group(
        {
            "materials": goal(f"{len(fence_cells)} {wood} fence, 1 {wood} door", retries=1),
            "site": go_to(waypoint, after="materials"),
            "fences": place(f"{wood}_fence", at=fence_cells, after="site", approve="Build the pen here?"),
            "door": place(f"{wood}_door", at=[door], after="fences"),
        }
    )


task = Task(
    description="Build a small fenced pen.",
    scene=Scene(
        biome="plains", commands=("/fill ~-4 ~-1 ~-4 ~4 ~-1 ~4 dirt", "/fill ~-4 ~ ~-4 ~4 ~3 ~4 air")
    ),
    steps={"pen": build_pen("oak", radius=2, waypoint="start")},
    success=Condition(
        used={"oak_fence": 15, "oak_door": 1},
        near=Nearby(block=("oak_door",), touching=("oak_fence",), within=3),
    ),
    max_ticks=12000,
)
