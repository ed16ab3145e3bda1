"""Inventory, screens and the HUD."""

from rocket_agent.worlds.voxel.screens.containers import Chest, Container, Furnace
from rocket_agent.worlds.voxel.screens.hud import draw_hud
from rocket_agent.worlds.voxel.screens.inventory import Inventory
from rocket_agent.worlds.voxel.screens.panels import capture_screen, draw_screen, render_screen_crop
from rocket_agent.worlds.voxel.screens.screens import Screens

__all__ = [
    "Chest",
    "Container",
    "Furnace",
    "Inventory",
    "Screens",
    "capture_screen",
    "draw_hud",
    "draw_screen",
    "render_screen_crop",
]
