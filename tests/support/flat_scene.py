"""A flat stone platform above the terrain, free of natural obstacles."""

from rocket_agent import Action, Scene

FLOOR_COMMANDS = ["/tp @s ~ 110 ~", "/fill ~-12 ~-1 ~-12 ~12 ~-1 ~40 stone"]


def make_flat_scene(*commands, **inventory):
    return Scene(inventory=inventory, commands=(*FLOOR_COMMANDS, *commands))


def step_world(world, ticks, **keys):
    for _ in range(ticks):
        observation = world.step(Action(**keys))
    return observation
