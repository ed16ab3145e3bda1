import json
import math
from random import Random

import numpy as np
import pytest
from support.flat_scene import FLOOR_COMMANDS
from support.random_play import check_invariants, generate_random_actions

from rocket_agent import Action, Scene
from rocket_agent.rules.screens import DEGREES_PER_PIXEL, INVENTORY
from rocket_agent.rules.survival import MONSTERS
from rocket_agent.worlds.voxel.blocks import get_block_state
from rocket_agent.worlds.voxel.daylight import compute_sky_darkening
from rocket_agent.worlds.voxel.light import LightMap, compute_light_at
from rocket_agent.worlds.voxel.world import VoxelWorld

IRON_ARMOR = [
    f"/replaceitem entity @s armor.{slot} iron_{piece}"
    for slot, piece in (("head", "helmet"), ("chest", "chestplate"), ("legs", "leggings"), ("feet", "boots"))
]


@pytest.fixture
def night(game):
    """Midnight on normal, without natural spawns or regeneration."""
    game.vitals.state.hunger.food = 10
    return game.run_commands("/difficulty normal", "/time set midnight", "/gamerule doMobSpawning false")


def run_until_hurt(game, timeout=300):
    health = game.avatar.health
    for _ in range(timeout):
        if game.run_ticks(1).avatar.health < health:
            break
    return health - game.avatar.health


def test_sprinting_costs_one_level_per_40_blocks(night):
    night.vitals.state.hunger.saturation = 0.0
    night.run_commands("/tp @s ~ ~ ~-11")
    start_z = night.avatar.z
    while night.vitals.state.hunger.food == 10:
        night.run_ticks(1, forward=True, sprint=True)
    assert night.avatar.z - start_z == pytest.approx(40, abs=0.7)


def test_low_food_prevents_sprinting(night):
    night.vitals.state.hunger.food = 6
    assert not night.run_ticks(10, forward=True, sprint=True).avatar.sprinting


@pytest.mark.parametrize(("difficulty", "expected_health"), [("easy", 10), ("normal", 1), ("hard", 0)])
def test_starvation_stops_at_difficulty_limit(night, difficulty, expected_health):
    night.run_commands(f"/difficulty {difficulty}", "/effect give @s hunger 10 255")
    assert min(night.run_ticks(1).avatar.health for _ in range(1800)) == expected_health


@pytest.mark.parametrize(("food", "saturation", "expected_health"), [(20, 20, 18), (18, 0, 11), (17, 9, 10)])
def test_regeneration_depends_on_food(night, food, saturation, expected_health):
    hunger, night.avatar.health = night.vitals.state.hunger, 10
    hunger.food, hunger.saturation = food, saturation
    assert night.run_ticks(80).avatar.health == expected_health


def test_eating_takes_32_uninterrupted_ticks(night):
    night.run_commands("/give @s cooked_beef 3").run_ticks(31, use=True).run_ticks(10)
    assert night.count_item("cooked_beef") == 3
    hunger = night.run_ticks(32, use=True).run_ticks(10).vitals.state.hunger
    assert (night.count_item("cooked_beef"), hunger.food, hunger.saturation) == (2, 18, pytest.approx(17.8))
    night.run_ticks(200, use=True)
    assert (night.counters["use_item"], hunger.food) == ({"cooked_beef": 2}, 20)


def test_armor_is_worn_by_right_click_and_shift_click(game):
    game.run_commands("/give @s iron_helmet", "/give @s iron_boots").click_button("use").click_button(
        "inventory"
    )
    (x, y), mouse = INVENTORY.centres[1], game.screens.mouse
    game.run_ticks(1, pitch=(y - mouse.y) * DEGREES_PER_PIXEL, yaw=(x - mouse.x) * DEGREES_PER_PIXEL)
    game.run_ticks(1, attack=True, sneak=True).run_ticks(6)
    assert [stack and stack.item for stack in game.inventory.armor] == [
        "iron_helmet",
        None,
        None,
        "iron_boots",
    ]
    assert not any(game.inventory.slots)
    assert {drop.item for drop in game.run_commands("/kill").drops} == {"iron_helmet", "iron_boots"}


@pytest.mark.parametrize(
    ("commands", "expected_damage"),
    [(["/difficulty easy"], 2.5), ([], 3), (["/difficulty hard"], 4.5), (IRON_ARMOR, 3 * (1 - 13.5 / 25))],
)
def test_zombie_damage_depends_on_difficulty_and_armor(night, commands, expected_damage):
    night.run_commands(*commands, "/summon zombie ~ ~ ~6")
    assert run_until_hurt(night) == pytest.approx(expected_damage)
    assert all(stack.damage == 1 for stack in night.inventory.armor if stack)


def test_zombie_walks_around_fence(night):
    night.run_commands("/fill ~-2 ~ ~2 ~2 ~ ~2 oak_fence", "/summon zombie ~ ~ ~6")
    night.mobs[0].target_ticks = 200
    assert run_until_hurt(night) == 3


@pytest.mark.parametrize("name", MONSTERS)
def test_monster_does_not_attack_through_walls(night, name):
    night.run_commands("/fill ~-1 ~-1 ~-1 ~1 ~2 ~1 glass hollow", f"/summon {name} ~ ~ ~3")
    assert run_until_hurt(night, 150) == 0


def test_skeleton_shoots_from_distance(night):
    night.run_commands("/summon skeleton ~ ~ ~8")
    assert 3 <= run_until_hurt(night) <= 5
    assert math.dist(night.mobs[0].position, night.avatar.position) > 5


def test_creeper_explosion_hurts_player_and_destroys_blocks(night):
    night.run_commands(
        "/fill ~-3 ~-1 ~ ~3 ~-1 ~6 dirt", "/setblock ~1 ~ ~3 obsidian", "/summon creeper ~ ~ ~5"
    )
    assert run_until_hurt(night) > 12
    assert (night.mobs, night.get_block(0, -1, 3).name, night.get_block(1, 0, 3).name) == (
        [],
        "air",
        "obsidian",
    )


def test_spider_climbs_at_night_and_is_neutral_by_day(night):
    night.run_commands(
        "/fill ~ ~ ~ ~ ~3 ~ stone", "/tp @s ~ ~4 ~", "/time set noon", "/summon spider ~ ~-4 ~6"
    )
    assert run_until_hurt(night, 100) == 0
    assert run_until_hurt(night.run_commands("/time set midnight", "/summon spider ~ ~-4 ~-3")) == 2


def test_undead_burn_only_under_daytime_sky(night):
    night.run_commands("/summon zombie ~3 ~ ~ {NoAI:1}", "/summon skeleton ~-3 ~ ~ {NoAI:1}")
    night.run_commands("/summon creeper ~ ~ ~9 {NoAI:1}", "/setblock ~-3 ~3 ~ stone").run_ticks(100)
    assert [mob.health for mob in night.mobs] == [20] * 3
    night.run_commands("/time set noon").run_ticks(600)
    assert [(mob.name, mob.health) for mob in night.mobs] == [("skeleton", 20), ("creeper", 20)]


@pytest.mark.parametrize(
    ("commands", "expects_spawns"),
    [
        (["/time set midnight"], True),
        (["/time set noon"], False),
        (["/time set midnight", "/fill ~-12 ~ ~10 ~12 ~ ~40 torch"], False),
        (["/time set midnight", "/difficulty peaceful"], False),
    ],
)
def test_monsters_spawn_only_in_darkness(game, commands, expects_spawns):
    game.run_commands("/difficulty hard", *commands)
    platform_spawns = []
    for _ in range(40):
        platform_spawns += [mob for mob in game.run_ticks(20).mobs if mob.y >= 110]
        game.mobs.clear()
    assert bool(platform_spawns) == expects_spawns
    assert all(math.dist(mob.position, game.avatar.position) > 21 for mob in platform_spawns)


def test_distant_monster_despawns_unless_persistent(night):
    night.run_commands("/summon zombie ~ ~ ~38", "/summon creeper ~ ~ ~38 {PersistenceRequired:1b}")
    night.run_commands("/tp @s ~ ~ ~-30").run_ticks(1)
    assert [mob.name for mob in night.mobs] == ["creeper"]


def test_bed_skips_night_and_sets_respawn_point(night):
    night.run_commands("/gamerule doDaylightCycle true", "/setblock ~ ~ ~2 red_bed", "/tp @s ~ ~ ~ 0 32")
    night.run_commands("/summon zombie ~5 ~ ~ {NoAI:1}").click_button("use").run_ticks(110)
    assert night.environment.is_night
    night.run_commands("/kill @e[type=zombie]").click_button("use").run_ticks(110)
    assert (night.environment.day_time < 20, night.counters["custom"]["sleep_in_bed"]) == (True, 1)
    assert night.run_commands("/kill").run_ticks(2).avatar.y == 110
    assert night.run_commands("/fill ~-2 ~ ~-2 ~2 ~ ~2 air", "/kill").run_ticks(2).avatar.y == night.spawn[1]


def test_night_starts_and_ends_at_minecraft_ticks():
    assert [compute_sky_darkening(tick) for tick in (12_540, 12_542, 13_670, 23_459, 23_460)] == [
        3,
        4,
        11,
        4,
        3,
    ]


def test_light_loses_one_level_per_block(game):
    game.run_commands(
        "/fill ~-1 ~-1 ~-1 ~1 ~2 ~20 stone hollow", "/setblock ~ ~ ~ torch", "/setblock ~ ~2 ~19 air"
    )
    x, _, z = game.spawn
    levels = [compute_light_at(game.grid.states, (x, 110, z + offset)) for offset in (0, 7, 19)]
    assert levels == [(0, 14), (3, 7), (15, 0)]


def test_incremental_light_equals_full_computation(generated_terrain):
    states, rng = generated_terrain.states[:48, :, :48].copy(), np.random.default_rng(0)
    light_map = LightMap(states)
    for name in ["torch", "air", "stone", "lava", "air", "water"] * 3:
        previous, cells = light_map.levels.copy(), rng.integers((0, 55, 0), (48, 75, 48), (2, 3)).T
        states[tuple(cells)] = get_block_state(name).id
        changed_cells = light_map.update_cells(cells)
        assert np.array_equal(light_map.levels, LightMap(states).levels)
        assert np.array_equal(changed_cells, np.nonzero(previous != light_map.levels))


def test_snapshot_replays_fight_exactly():
    summons = [f"/summon {name} ~{3 * index - 4} ~ ~7" for index, name in enumerate(MONSTERS)]
    commands = (*FLOOR_COMMANDS, "/setworldspawn", "/effect give @s hunger 20 40", *IRON_ARMOR, *summons)
    scene = Scene(difficulty="hard", time="night", inventory={"rotten_flesh": 9}, commands=commands)
    world, replica = VoxelWorld(), VoxelWorld()
    observation = world.reset(0, scene)
    assert (observation.food, observation.armor[0].item) == (20, "iron_helmet")
    for _ in range(60):
        world.step(Action(use=True))
    replica.restore(json.loads(json.dumps(world.snapshot())))
    for _, action in zip(range(400), generate_random_actions(Random(0), world.simulation), strict=False):
        world.step(action), replica.step(action)
        check_invariants(world.simulation)
    assert world.simulation.counters["custom"]["damage_taken"] > 50
    assert json.dumps(world.snapshot()) == json.dumps(replica.snapshot())
