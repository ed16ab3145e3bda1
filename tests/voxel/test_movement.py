"""The expected values are Minecraft's."""

import pytest


@pytest.mark.parametrize(
    ("keys", "expected_speed"), [({}, 4.317), ({"sprint": True}, 5.612), ({"sneak": True}, 1.295)]
)
def test_ground_speed(game, keys, expected_speed):
    start = game.run_ticks(20, forward=True, **keys).avatar.z
    assert game.run_ticks(20, forward=True, **keys).avatar.z - start == pytest.approx(
        expected_speed, abs=0.002
    )


def test_jump_height_and_duration(game):
    heights = [game.run_ticks(1, jump=tick == 0).avatar.y - 110 for tick in range(12)]
    assert max(heights) == pytest.approx(1.2522, abs=1e-4)
    assert heights[-2] > 0 == heights[-1]


def test_strafe_and_yaw_sign_conventions(game):
    x = game.avatar.x
    assert game.run_ticks(5, left=True).avatar.x > x
    assert game.run_ticks(1, yaw=90).run_ticks(20, forward=True).avatar.x < x


@pytest.mark.parametrize(("obstacle", "cleared"), [("stone", True), ("oak_fence", False)])
def test_jump_clears_block_but_not_fence(game, obstacle, cleared):
    start = game.run_commands(f"/fill ~-2 ~ ~2 ~2 ~ ~2 {obstacle}").avatar.z
    assert (game.run_ticks(40, forward=True, jump=True).avatar.z > start + 3) == cleared


def test_only_sneaking_stops_at_edge(game):
    game.run_commands("/fill ~-2 ~-1 ~1 ~2 ~-1 ~5 air")
    assert game.run_ticks(40, forward=True, sneak=True).avatar.y == 110
    assert game.run_ticks(10, forward=True).avatar.y < 110


@pytest.mark.parametrize(("height", "damage"), [(3, 0), (4, 1), (10, 7)])
def test_fall_damage(game, height, damage):
    game.run_commands(f"/tp @s ~ ~{height} ~")
    assert 20 - min(game.run_ticks(1).avatar.health for _ in range(30)) == damage


def test_water_prevents_fall_damage_and_allows_exit(game):
    game.run_commands(
        "/fill ~-2 ~-4 ~-2 ~2 ~-2 ~2 stone", "/fill ~-1 ~-3 ~-1 ~1 ~-1 ~1 water", "/tp @s ~ ~12 ~"
    )
    assert min(game.run_ticks(1).avatar.health for _ in range(50)) == 20
    assert game.avatar.y < 109
    assert game.run_ticks(80, forward=True, jump=True).run_ticks(15).avatar.y == 110


def test_lava_death_respawns_with_empty_inventory(game):
    game.run_commands("/give @s diamond", "/setblock ~ ~ ~ lava").run_ticks(80)
    assert game.counters["custom"]["deaths"] == 1
    assert (game.avatar.y, game.avatar.health, game.count_item("diamond")) == (game.spawn[1], 20, 0)
