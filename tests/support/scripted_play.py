"""Correct and incorrect scripts for each interaction task, to test its conditions without an agent.

The scripts teleport next to a target, and then send real actions, so counters and delays are the world's.
"""

import math
from collections.abc import Callable
from itertools import product

from rocket_agent.game import Action, Cell, Pose, Vector
from rocket_agent.parts import World
from rocket_agent.scene import Scene
from rocket_agent.spatial.camera import compute_bearing
from rocket_agent.tasks import Task
from rocket_agent.worlds.voxel.world import VoxelWorld


class OutcomeReached(Exception):
    pass


class ScriptedPlayer:
    """Acts in `world`, and reads ground truth from `truth`, the voxel world that backs it."""

    def __init__(self, task: Task, seed: int, scene: Scene, world: World, truth: VoxelWorld) -> None:
        self._world, self._truth = world, truth
        start = world.reset(seed, scene)
        rules = {"failure": task.failure, "success": task.success}
        self._evaluators = {
            outcome: rule.create_evaluator(start, world) for outcome, rule in rules.items() if rule
        }
        self.start = truth.pose()

    def press_keys(self, ticks: int = 1, **keys: bool) -> None:
        for _ in range(ticks):
            observation = self._world.step(Action(**keys))
            if reached := [
                outcome for outcome, evaluator in self._evaluators.items() if evaluator(observation)
            ]:
                raise OutcomeReached(reached[0])

    def find_blocks(self, block: str, radius: int = 12, heights: range = range(-1, 3)) -> list[Cell]:
        """Return the cells of `block` around the start, nearest first."""
        x, y, z = map(math.floor, self.start.position)
        span = range(-radius, radius + 1)
        cells = [(x + dx, y + dy, z + dz) for dx, dy, dz in product(span, heights, span)]
        found = [cell for cell in cells if self._truth.block(cell) == block]
        return sorted(found, key=lambda cell: math.dist(cell, (x, y, z)))

    def teleport_to(self, position: Vector, facing: Vector) -> None:
        pitch, yaw = compute_bearing(Pose(*position), facing)
        self._truth.command("/tp @s {:f} {:f} {:f} {:f} {:f}".format(*position, yaw, pitch))
        self.press_keys()

    def face_block(self, cell: Cell, height: float = 0.5, raised: int = 0) -> None:
        """Look at `cell` from two blocks north of it."""
        x, y, z = cell
        self.teleport_to((x + 0.5, self.start.y + raised, z - 1.5), (x + 0.5, y + height, z + 0.5))

    def use_block(self, cell: Cell, height: float = 0.5) -> None:
        self.face_block(cell, height)
        self.press_keys(use=True)

    def use_block_from_above(self, cell: Cell) -> None:
        x, y, z = cell
        self.teleport_to((x + 0.5, y + 2.5, z + 0.5), (x + 0.5, y, z + 0.51))
        self.press_keys(use=True)

    def mine_block(self, cell: Cell, raised: int = 0) -> None:
        x, y, z = cell
        self.teleport_to((x + 0.5, self.start.y + raised, z - 1.0), (x + 0.5, y + 0.5, z))
        for _ in range(60):
            if self._truth.block(cell) == "air":
                return
            self.press_keys(attack=True)
        raise AssertionError(f"{cell} did not break")

    def kill_mob(self, mob: str, select: Callable = min) -> None:
        """Kill the rightmost `mob`, or with `select=max` the leftmost."""
        mobs = [entity for entity in self._truth.entities() if entity.name == mob]
        target_id = select(mobs, key=lambda entity: entity.position[0]).id
        for _ in range(10):
            if not (
                target_mob := next(
                    (entity for entity in self._truth.entities() if entity.id == target_id), None
                )
            ):
                return
            x, y, z = target_mob.position
            self.teleport_to(
                (x, y + 0.5, z), (x, y, z + 0.01)
            )  # from above, where no fence can be in the way
            self.press_keys(attack=True)
            self.press_keys(13)  # the sword's attack cooldown
        raise AssertionError(f"the {mob} survived")


def _walk_to(player: ScriptedPlayer, cell: Cell) -> None:
    x, _, z = cell
    player.teleport_to((x + 0.5, player.start.y, z - 5.5), (x + 0.5, player.start.y + 1.6, z))
    player.press_keys(30, forward=True)


def _ignite_tree(player: ScriptedPlayer) -> None:
    """Ignite the top of a tree, where there is always an air block for the fire."""
    leaves = [
        cell for wood in ("oak", "birch") for cell in player.find_blocks(f"{wood}_leaves", heights=range(12))
    ]
    player.use_block_from_above(max(leaves, key=lambda cell: cell[1]))


def _place_door(player: ScriptedPlayer, is_incorrect: bool) -> None:
    diamond = player.find_blocks("diamond_block")[0]
    others = player.find_blocks("coal_block") + player.find_blocks("stone", heights=range(1))
    player.use_block(others[0] if is_incorrect else diamond, height=0.1)


def _open_house(player: ScriptedPlayer, is_incorrect: bool) -> None:
    player.use_block(player.find_blocks("oak_door")[0])
    player.press_keys(3)
    if is_incorrect:
        x, y, z = player.find_blocks("crafting_table")[0]
        player.teleport_to((x - 1.5, y, z + 0.5), (x + 0.5, y + 0.5, z + 0.5))
        player.press_keys(use=True)
    else:
        player.use_block(player.find_blocks("chest", radius=14)[0])


Script = Callable[[ScriptedPlayer], None]
CORRECT_SCRIPTS: dict[str, Script] = {
    "hunt_cowonly": lambda player: player.kill_mob("cow"),
    "hunt_fence": lambda player: player.kill_mob("sheep", min),
    "interact_chest": lambda player: player.use_block(max(player.find_blocks("chest"))),
    "interact_house": lambda player: _open_house(player, is_incorrect=False),
    "mine_coal": lambda player: player.mine_block(
        player.find_blocks("coal_ore", heights=range(1, 3))[0], raised=1
    ),
    "mine_emerald": lambda player: player.mine_block(player.find_blocks("emerald_ore")[0]),
    "navigate_ocean": lambda player: _walk_to(
        player, min(player.find_blocks("water", 26, range(-1, 0)), key=_create_forward_sort_key(player))
    ),
    "navigate_village": lambda player: _walk_to(
        player, player.find_blocks("cut_sandstone", 38, range(2, 3))[0]
    ),
    "place_door": lambda player: _place_door(player, is_incorrect=False),
    "place_minecart": lambda player: player.use_block_from_above(player.find_blocks("rail")[0]),
    "tool_fire": _ignite_tree,
    "tool_lava": lambda player: player.use_block_from_above(player.find_blocks("lava")[0]),
}
INCORRECT_SCRIPTS: dict[str, Script] = {
    "hunt_cowonly": lambda player: player.kill_mob("sheep"),
    "hunt_fence": lambda player: player.kill_mob("sheep", max),
    "interact_chest": lambda player: player.use_block(sorted(player.find_blocks("chest"))[1]),
    "interact_house": lambda player: _open_house(player, is_incorrect=True),
    "mine_coal": lambda player: player.mine_block(
        player.find_blocks("iron_ore", heights=range(1, 3))[0], raised=1
    ),
    "mine_emerald": lambda player: player.mine_block(player.find_blocks("coal_ore", heights=range(1, 3))[0]),
    "navigate_village": lambda player: _walk_to(
        player, player.find_blocks("spruce_planks", 28, range(1, 2))[0]
    ),
    "place_door": lambda player: _place_door(player, is_incorrect=True),
    "place_minecart": lambda player: player.use_block_from_above(player.find_blocks("grass_block")[0]),
    "tool_fire": lambda player: player.use_block_from_above(player.find_blocks("grass_block")[0]),
    "tool_lava": lambda player: player.use_block_from_above(player.find_blocks("water")[0]),
}


def _create_forward_sort_key(player: ScriptedPlayer) -> Callable[[Cell], tuple]:
    return lambda cell: (cell[2] < player.start.z + 8, abs(cell[0] - player.start.x) > 1, cell[2])


def run_script(task: Task, seed: int, scene: Scene, script: Script, world: World, truth: VoxelWorld) -> str:
    """Return `success`, `failure` or `none`. An outcome before `script` starts raises `OutcomeReached`."""
    player = ScriptedPlayer(task, seed, scene, world, truth)
    player.press_keys(5)
    try:
        script(player)
        player.press_keys(5)
    except OutcomeReached as reached:
        return str(reached)
    return "none"
