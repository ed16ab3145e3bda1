"""Lets the crafter work at a crafting table or furnace that stands in the world."""

import numpy as np

from rocket_agent.game import Observation, Pose
from rocket_agent.graphs.loop.context import Context
from rocket_agent.spatial import camera
from rocket_agent.spatial.raycast import SCREEN_BLOCKS
from rocket_agent.tools.crafting.stations import Station

_AIM_DISTANCE = 3.0  # blocks along the view ray; from the same position, any distance gives the same ray


def register_open_station(context: Context, previous: Observation, pose: Pose) -> None:
    """If a click from `pose` opened a crafting table or furnace since `previous`, let the crafter use it."""
    current = context.player.observation
    before, after = (observation.counters.get("custom", {}) for observation in (previous, current))
    x, y, z = np.add(pose.eye, _AIM_DISTANCE * camera.compute_ray(pose)).tolist()
    for statistic, block in SCREEN_BLOCKS.items():
        if after.get(statistic, 0) > before.get(statistic, 0):
            context.crafter.borrowed_station = Station(block, pose.position, (x, y, z))
