import numpy as np
import pytest

from rocket_agent.game import Action, ItemStack
from rocket_agent.rules import ITEMS
from rocket_agent.worlds.voxel.graphics.sprites import get_item_sprite
from rocket_agent.worlds.voxel.screens import Inventory, Screens, capture_screen, draw_hud, draw_screen


def create_green_frame():
    return np.full((360, 640, 3), (90, 150, 70), np.uint8)


def render_hud(stack=None, selected=0, health=20.0):
    frame, inventory = create_green_frame(), Inventory()
    inventory.slots[0], inventory.selected = stack, selected
    draw_hud(frame, inventory, health)
    return frame


def test_every_item_has_visible_icon():
    for item in ITEMS:
        sprite = get_item_sprite(item)
        assert (sprite.shape, sprite.dtype) == ((16, 16, 4), np.uint8), item
        assert sprite[..., 3].any(), item


def test_tool_icons_are_distinct():
    tools = [item for item in ITEMS if item.endswith(("axe", "_sword", "_shovel", "_hoe"))]
    assert len({get_item_sprite(tool).tobytes() for tool in tools}) == len(tools) == 30


def test_hud_shows_items_counts_durability_selection_and_health():
    stacks = [
        None,
        ItemStack("stick"),
        ItemStack("stick", 2),
        ItemStack("shears"),
        ItemStack("shears", 1, 99),
    ]
    frames = [*map(render_hud, stacks), render_hud(selected=8), render_hud(health=19), render_hud(health=18)]
    assert len({frame.tobytes() for frame in frames}) == len(frames)


def test_hud_draws_only_crosshair_above_status_bars():
    assert (render_hud() != create_green_frame())[:320].any(axis=2).sum() == 17


@pytest.mark.parametrize("turn", [-180, 180])
def test_carried_stack_is_clipped_at_frame_edge(turn):
    screens, frame = Screens(Inventory(), print, print), create_green_frame()
    screens.open_inventory()
    screens.menu.carried = ItemStack("cobblestone", 64)
    screens.step(Action(pitch=turn, yaw=turn), Action(), 0)
    draw_screen(frame, capture_screen(screens))
    corner = frame[:4, :4] if turn < 0 else frame[-4:, -4:]
    assert (corner != frame[180, 20]).any()
