from support.hard_survival import ClientWithTruth
from support.minecraft import attach_client, requires_minerl

from rocket_agent import Agent, Scene, Task
from rocket_agent.worlds.minecraft.world import MineRLWorld


@requires_minerl
def test_agent_eats_in_minerl_although_scene_is_peaceful():
    task = Task(scene=Scene(inventory={"oak_log": 1, "bread": 2}), goal="4 sticks")
    with attach_client(MineRLWorld) as (client, server):

        def drain_food(tick, *_):
            if tick == 1:
                server.world.simulation.vitals.state.hunger.food = 12

        world = ClientWithTruth(client, server)
        result = Agent("oracle", world=world).run(task, seed=0, on_progress=drain_food)
    assert (result.outcome, result.inventory["bread"], 17 in world.food_counts) == ("success", 1, True)
