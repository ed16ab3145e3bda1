"""Random actions in the voxel world, and the invariants that must hold after every tick."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from random import Random

from rocket_agent import Action, Scene
from rocket_agent.game import BUTTONS, MAX_HEALTH, ItemStack
from rocket_agent.rules import get_durability, get_stack_size
from rocket_agent.rules.screens import DEGREES_PER_PIXEL
from rocket_agent.spatial.block_grid import get_cell
from rocket_agent.worlds.voxel.blocks import ANIMALS, BLOCK_SHAPES, OPAQUE
from rocket_agent.worlds.voxel.level import CONTAINERS
from rocket_agent.worlds.voxel.screens import Furnace
from rocket_agent.worlds.voxel.simulation import Simulation
from rocket_agent.worlds.voxel.terrain import HEIGHT, WIDTH
from rocket_agent.worlds.voxel.world import VoxelWorld

TOOLS = "diamond_pickaxe golden_axe golden_shovel golden_sword shears flint_and_steel minecart"
BUCKETS = "bucket water_bucket lava_bucket"
MATERIALS = (
    "oak_log oak_planks sand oak_door oak_fence rail torch chest furnace crafting_table coal iron_ore red_dye"
)
STATIONS = "chest furnace crafting_table"
# The default spawn, and the world's boundaries: a corner, the top and the bottom.
START_POSITION_COMMANDS = (
    *[()] * 3,
    ("/tp @s 2.5 90 2.5", "/fill 0 89 0 9 89 9 dirt"),
    (f"/tp @s ~ {HEIGHT - 1} ~", "/fill ~-5 ~-1 ~-5 ~5 ~-1 ~5 oak_planks"),
    ("/tp @s ~ 1 ~", "/fill ~-5 ~ ~-5 ~5 ~3 ~5 air", "/fill ~4 ~-1 ~4 ~5 ~-1 ~5 air"),
)


def generate_random_scene(rng: Random) -> Scene:
    items = [(item, 1) for item in f"{TOOLS} {BUCKETS}".split()] + [(item, 16) for item in MATERIALS.split()]
    rng.shuffle(items)
    commands = [
        *rng.choice(START_POSITION_COMMANDS),
        "/setworldspawn",
        f"/gamerule keepInventory {rng.random() < 0.7}",
    ]
    for block in [*STATIONS.split() * 2, *rng.sample(list(BLOCK_SHAPES), 4)]:
        commands.append(f"/setblock ~{rng.choice([-2, 2])} ~ ~{rng.randint(-2, 2)} {block}")
    commands += [f"/summon {name} ~{rng.randint(-1, 1)} ~ ~2" for name in (*ANIMALS, "minecart")]
    commands += ["/give @s dirt 2000"] * (rng.random() < 0.3)
    return Scene(inventory=dict(items), commands=commands)


def generate_random_actions(rng: Random, simulation: Simulation) -> Iterator[Action]:
    """Yield actions that hold keys for several ticks, and usually move a screen's cursor to a slot."""
    while True:
        probabilities = dict.fromkeys(BUTTONS, rng.choice([0.02, 0.3]))
        probabilities |= {"attack": 0.35, "use": 0.4, "inventory": 0.04, "drop": 0.04}
        keys = {key: rng.random() < probability for key, probability in probabilities.items()}
        hotbar = rng.randrange(9) if rng.random() < 0.25 else None
        pitch, yaw = rng.gauss(25, 35) - simulation.avatar.pitch, rng.gauss(0, 60)
        if (menu := simulation.screens.menu) and rng.random() < 0.9:
            x, y = rng.choice(rng.choice([menu.layout.centres[:24], menu.layout.centres[36:]]))
            mouse = simulation.screens.mouse
            pitch, yaw = (y - mouse.y) * DEGREES_PER_PIXEL, (x - mouse.x) * DEGREES_PER_PIXEL
        yield Action(**keys, hotbar=hotbar, pitch=pitch, yaw=yaw)
        yield from [Action(**keys, hotbar=hotbar)] * rng.choice([0, 1] if menu else [0, 1, 2, 5, 20])


def run_random_actions(seed: int, ticks: int, render_interval: int = 10) -> Simulation:
    """Check the invariants on each tick, and that a replica restored midway ends in the same state."""
    rng, world, replica = Random(seed), VoxelWorld(), VoxelWorld()
    world.reset(seed, generate_random_scene(rng))
    simulation, worlds = world.simulation, [world]
    previous = TickTotals(simulation)
    for tick, action in zip(range(ticks), generate_random_actions(rng, simulation), strict=False):
        if tick == ticks - min(ticks // 2, 300):
            replica.restore(json.loads(json.dumps(world.snapshot())))
            worlds.append(replica)
        for running_world in worlds:
            running_world.simulation.advance_tick(action) if tick % render_interval else running_world.step(
                action
            ).frame
        check_invariants(simulation)
        (current := TickTotals(simulation)).check_transition(previous)
        previous = current
    assert _get_comparable_state(replica) == _get_comparable_state(world)
    return simulation


def _get_comparable_state(world: VoxelWorld) -> object:
    snapshot = json.loads(json.dumps(world.snapshot()))
    del snapshot["simulation"]["edits"]  # a restored world omits the edits that were reverted
    return snapshot, hash(world.simulation.grid.states.tobytes())


def _get_all_stacks(simulation: Simulation) -> list[ItemStack]:
    menu = simulation.screens.menu
    temporary = [menu.carried, *menu.grid] if menu else []
    stored = [stack for container in simulation.containers.values() for stack in container.slots]
    dropped = [ItemStack(drop.item, drop.quantity, drop.damage) for drop in simulation.drops]
    dropped += [
        ItemStack(*(arguments[:3] if kind == "throw_stack" else arguments[3:]))
        for _, kind, arguments in simulation.packets.pending
        if kind in ("throw_stack", "spawn_loot")
    ]
    return [stack for stack in (*simulation.inventory.slots, *temporary, *stored, *dropped) if stack]


def check_invariants(simulation: Simulation) -> None:
    avatar = simulation.avatar
    assert 0 <= avatar.health <= MAX_HEALTH
    assert (abs(avatar.pitch) <= 90, abs(avatar.yaw) <= 180) == (True, True)
    for body in (avatar, *simulation.entities):
        assert (0 <= body.x <= WIDTH, 0 <= body.z <= WIDTH, math.isfinite(body.y)) == (True,) * 3, body
    for item, quantity, damage in _get_all_stacks(simulation):
        assert (0 < quantity <= get_stack_size(item), damage < max(get_durability(item), 1)) == (
            True,
            True,
        ), item
    assert all(
        isinstance(container, CONTAINERS[simulation.grid[cell].name])
        for cell, container in simulation.containers.items()
    )
    menu = simulation.screens.menu
    assert not (menu and menu.container) or any(
        container is menu.container for container in simulation.containers.values()
    )


class TickTotals:
    """One tick's totals. Item counts change only with a cause, such as a recipe, a furnace or a fire."""

    def __init__(self, simulation: Simulation) -> None:
        self.items = Counter()
        for item, quantity, _ in _get_all_stacks(simulation):
            self.items[item] += quantity
        self.counters, self.edits, self.is_alive = (
            simulation.counters,
            dict(simulation.grid.edits),
            simulation.avatar.health > 0,
        )
        x, y, z = simulation.avatar.position
        self.is_inside_block = any(
            OPAQUE[simulation.grid[get_cell((x, y + height, z))].id] for height in (0.1, 0.9, 1.7)
        )
        self.causes = (
            [simulation.counters[group] for group in ("mine_block", "use_item", "craft_item")],
            [packet for packet in simulation.packets.pending if "craft_item" in packet.arguments],
            len(simulation.mobs),
            [
                (container.remaining_burn_ticks, container.progress)
                for container in simulation.containers.values()
                if isinstance(container, Furnace)
            ],
            self.edits,
        )
        self.may_destroy_drop = any(
            drop.age >= drop.LIFETIME - 1 or simulation.grid[get_cell(drop.position)].name in ("lava", "fire")
            for drop in simulation.drops
        )

    def check_transition(self, previous: "TickTotals") -> None:
        for group, table in previous.counters.items():
            assert all(self.counters[group][name] >= count for name, count in table.items())
        if previous.is_alive and self.edits == previous.edits:
            assert previous.is_inside_block or not self.is_inside_block, "The player moved into a block."
        if self.causes == previous.causes:
            has_dropped = (
                self.counters["drop"] != previous.counters["drop"] or not self.is_alive
            )  # possibly into lava
            assert not self.items - previous.items
            assert self.items == previous.items or previous.may_destroy_drop or has_dropped
