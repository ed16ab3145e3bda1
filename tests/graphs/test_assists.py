"""Scripted help, and the setting that switches it."""

import pytest
from support.flat_scene import make_flat_scene, step_world

from rocket_agent import Action, Agent, Condition, InputError, Task
from rocket_agent.graphs.loop.assists import ASSISTS
from rocket_agent.graphs.loop.color_screening import lacks_target_color
from rocket_agent.graphs.survival.assists import SURVIVAL_ASSISTS
from rocket_agent.parts.specs import PolicySpec
from rocket_agent.settings import ASSIST_NAMES, Settings
from rocket_agent.tasks.build import go_to, interact, node
from rocket_agent.worlds.voxel.world import VoxelWorld


class RecordingWorld(VoxelWorld):
    def reset(self, seed, scene):
        self.actions = []
        return super().reset(seed, scene)

    def step(self, action):
        self.actions.append(action)
        return super().step(action)


class ForwardPolicy:
    spec = PolicySpec(navigation="disc")

    def reset(self, seed): ...

    def act(self, frame, mask, interaction):
        return Action(forward=True)


def set_waypoint_ahead(state):
    x, y, z = state["spots"]["start"]
    return {"spots": {"start": [x, y, z + 14]}}


def set_underground(state):
    state["spatial_memory"].descent_start_y = 64


def record_walk(assists, *commands, prepare=set_waypoint_ahead):
    """Return the result and the actions of 30 ticks in which the policy only presses forward."""
    steps = {"prepare": node(prepare), "spot": node(set_waypoint_ahead), "walk": go_to("start")}
    world, task = RecordingWorld(), Task(scene=make_flat_scene(*commands), steps=steps, max_ticks=30)
    return Agent("oracle", world=world, policy=ForwardPolicy(), assists=assists).run(task), world.actions


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("all", ASSIST_NAMES),
        (" None ", ()),
        ("Pouring, lava-safety,pouring", ("lava_safety", "pouring")),
        (["hopping"], ("hopping",)),
    ],
)
def test_assists_setting_is_normalized(text, expected):
    assert Settings.from_choices(assists=text).assists == expected


def test_unknown_assist_is_refused():
    assert (*ASSISTS, *SURVIVAL_ASSISTS) == ASSIST_NAMES
    with pytest.raises(InputError, match="Did you mean 'hopping'"):
        Agent(assists="hoping")


def test_no_assists_plays_policy_actions_unchanged():
    result, actions = record_walk("none", "/fill ~-3 ~ ~4 ~3 ~ ~4 stone")
    assert (result.assists, set(actions[1:])) == ([], {Action(forward=True)})


def test_sprinting_adds_sprint_and_jump():
    result, actions = record_walk("sprinting")
    assert (result.assists, actions[-1]) == (["sprinting"], Action(forward=True, sprint=True, jump=True))


def test_hopping_jumps_at_ledge():
    assert record_walk("hopping", "/fill ~-3 ~ ~2 ~3 ~ ~2 stone")[0].ticks_by_controller["hopping"] > 0


def test_lava_safety_sneaks_near_lava_level():
    commands = "/tp @s ~ 12 ~", "/fill ~-1 ~-1 ~-1 ~1 ~-1 ~9 stone", "/fill ~-1 ~ ~-1 ~1 ~2 ~9 air"
    _, actions = record_walk("all", *commands, prepare=set_underground)
    assert actions[-1] == Action(forward=True, sneak=True)


@pytest.mark.parametrize("assists", [{"pouring", "steadying"}, {"pouring"}, set()])
def test_obsidian_assists_act_only_when_enabled(assists):
    pool = "/fill ~-3 ~-2 ~2 ~3 ~-2 ~7 stone", "/fill ~-1 ~-1 ~4 ~1 ~-1 ~5 lava"
    task = Task(
        scene=make_flat_scene(*pool, diamond_pickaxe=1, water_bucket=1), goal="obsidian", max_ticks=170
    )
    result = Agent("oracle", assists=list(assists)).run(task)
    assert result.ticks_by_controller.keys() & {"pouring", "steadying"} == assists


@pytest.mark.parametrize(("assists", "expected_count"), [("discarding", 35 * 64), ("none", 36 * 64)])
def test_discarding_frees_slot(assists, expected_count):
    chop = interact("mine", "log", Condition(has={"oak_log": 1}))
    task = Task(scene=make_flat_scene(dirt=36 * 64), steps={"chop": chop}, max_ticks=40)
    assert Agent("oracle", assists=assists).run(task).inventory["dirt"] == expected_count


@pytest.mark.parametrize(
    "tint", [(1, 1, 1), (1, 0.85, 0.7), (0.3, 0.3, 0.4)], ids=["daylight", "torch", "moon"]
)
def test_screening_skips_only_frames_without_the_ore(tint):
    world = VoxelWorld()
    room = "/fill ~-4 ~-1 ~-4 ~4 ~4 ~8 stone hollow", "/effect give @s night_vision 999 0 true"
    frames = {"stone": world.reset(0, make_flat_scene(*room)).frame}
    for name in ("diamond_ore", "emerald_ore", "gold_ore", "iron_ore", "lapis_ore", "redstone_ore", "lava"):
        world.command(f"/setblock ~1 ~1 ~7 {name}")
        frames[name] = step_world(world, 1).frame
    frames |= {name: (frame * tint).astype("uint8") for name, frame in frames.items() if name != "lava"}
    assert [name for name, frame in frames.items() if lacks_target_color(frame, name)] == []
    assert lacks_target_color(frames["stone"], "diamond ore")
    assert lacks_target_color(frames["stone"], "lava")
