import pytest
from support.flat_scene import FLOOR_COMMANDS

from rocket_agent import Action
from rocket_agent.worlds.voxel import commands, terrain
from rocket_agent.worlds.voxel.simulation import Simulation


class HeadlessSimulation(Simulation):
    """A simulation on the flat test floor, without rendering."""

    def run_commands(self, *texts):
        for text in texts:
            commands.parse_command(text)(self)
        return self

    def run_ticks(self, ticks, **keys):
        for _ in range(ticks):
            self.advance_tick(Action(**keys))
        return self

    def click_button(self, button):
        return self.run_ticks(1, **{button: True}).run_ticks(5)

    def get_block(self, dx, dy, dz):
        """Return the block at an offset from the player's start position."""
        return self.grid[self.spawn[0] + dx, 110 + dy, self.spawn[2] + dz]

    def count_item(self, item):
        return sum(stack.quantity for stack in self.inventory.slots if stack and stack.item == item)


@pytest.fixture(scope="session")
def generated_terrain():
    return terrain.generate_terrain(0)


@pytest.fixture
def game(generated_terrain, monkeypatch):
    with monkeypatch.context() as patch:  # terrain generation takes longer than most of these tests
        patch.setattr(
            terrain,
            "generate_terrain",
            lambda seed: generated_terrain._replace(states=generated_terrain.states.copy()),
        )
        game = HeadlessSimulation(seed=0).run_commands(*FLOOR_COMMANDS)
    game.mobs.clear()
    return game.run_ticks(2)
