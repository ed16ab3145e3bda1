"""The oracle parts on hard, through the MineRL client. They read the test engine's world.

From tests/, `python -m support.hard_survival SEED...` patrols for 12,000 ticks on each seed.
"""

import sys
from collections import Counter

from support.minecraft import attach_client

from rocket_agent import Agent, Task
from rocket_agent.parts.specs import WorldWrapper
from rocket_agent.worlds.minecraft.world import MineRLWorld

TRUTH_METHODS = ("pose", "block", "entities", "crosshair", "held", "hand_busy", "footing")


class ClientWithTruth(WorldWrapper):
    """Actions and observations pass through `client`. Ground truth comes from the engine `server`."""

    def __init__(self, client, server):
        super().__init__(client)
        self._server, self.label_names = server, server.world.label_names
        self.food_counts = Counter()  # ticks, by reported food level
        for name in TRUTH_METHODS:
            setattr(self, name, getattr(server.world, name))

    def step(self, action):
        observation = super().step(action)
        self.food_counts[observation.food] += 1
        return observation

    def view(self, frame):
        """Return the ground truth of the latest frame, which is the only one that these tasks prompt on."""
        return self._server.world.view(self._server.mission.observation.frame)


def run_patrol(seed, max_ticks=12_000):
    """Sprint around a square of 80 blocks, which uses up food quickly, and print the food levels."""
    corners = [(40, 40), (-40, 40), (-40, -40), (40, -40)] * 20
    steps = {
        f"corner{index}": {"go_to": "start", "east": east, "south": south, "optional": True}
        for index, (east, south) in enumerate(corners)
    }
    with attach_client(MineRLWorld) as (client, server):
        world, events = ClientWithTruth(client, server), []
        task = Task(steps=steps, max_ticks=max_ticks)
        result = Agent("oracle", world=world).run(task, seed=seed, on_event=events.append)
        counters = server.world.simulation.counters
    print(
        f"seed {seed}: {result.outcome} after {result.ticks} ticks; minimum food {min(world.food_counts)};",
        f"{world.food_counts[0]} ticks starving; {counters['custom'].get('deaths', 0)} deaths;",
        dict(Counter(event["node"] for event in events if event["event"] == "interruption")),
        flush=True,
    )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        run_patrol(int(argument))
