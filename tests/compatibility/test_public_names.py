"""The import paths, flags, options and keys that the manual of 0.1.0 shows."""

import inspect
from operator import attrgetter
from pkgutil import resolve_name

import pytest
import typer

from rocket_agent import Condition, Result, Scene, Task, registry
from rocket_agent.cli import build_app
from rocket_agent.tasks import TaskStep

NAMES_BY_MODULE = {
    "": "Action Agent Condition Context InputError Interaction Observation PlanningError Result Scene "
    "ServiceError StepError Task TaskState compile_task list_checkpoints Agent.run Agent.resume Agent.fork "
    "Agent.from_run Agent.episode Agent.close",
    ".conditions": "Nearby",
    ".conformance": "Clip ConformanceError check_explorer check_localizer check_planner check_policy "
    "check_tracker check_world",
    ".evals": "Evaluation Evaluation.open Evaluation.play load_suite write_report",
    ".game": "Frame Point",
    ".graphs.guide": "HandBack Prompt Turn",
    ".graphs.planners.chat": "ChatPlanner",
    ".parts": "Cue Situation World Planner Localizer Tracker Policy Explorer",
    ".policy": "load_policy",
    ".policy.actions": "encode decode",
    ".policy.checkpoints": "load_network save_checkpoint",
    ".policy.config": "MINI NetworkConfig",
    ".policy.data.labels": "Labels Labels.read Labels.prompting decode_mask find_labelled",
    ".policy.inference": "streamline",
    ".policy.network": "RocketNetwork RocketNetwork.features RocketNetwork.heads",
    ".pool": "Pool",
    ".rules": "count_matching match_recipe mining_ticks parse_items",
    ".runs.recorder": "read_run",
    ".search": "Search LookAround Walk Descend Tunnel Climb Stairs Fetch",
    ".settings": "Settings",
    ".steps": "Craft Interact Smelt Step",
    ".tasks": "TaskStep load_task",
    ".tasks.build": "call go_to goal group interact node obtain place remember",
    ".tools.langchain": "craft_tool equip_tool locate_tool recipe_tool smelt_tool track_tool",
    ".truth": "",
    ".worlds.voxel.gym_env": "",
    ".worlds.voxel.world": "VoxelWorld VoxelWorld.snapshot VoxelWorld.restore",
}

SETTINGS_FLAGS = "stack set config"
PART_FLAGS = f"{SETTINGS_FLAGS} world planner localizer tracker policy explorer"
FLAGS_BY_COMMAND = {
    "bench": "footage apart checkpoint device json",
    "check": f"draw json world planner {SETTINGS_FLAGS}",
    "collect": f"out seeds max-ticks workers ticks seed shrink no-labels json {PART_FLAGS}",
    "compare": "json",
    "doctor": f"live out seed json {PART_FLAGS}",
    "eval": f"tasks seeds max-ticks sweep out no-video workers ray gpus patience json {PART_FLAGS}",
    "fork": f"at list max-ticks out yes json {PART_FLAGS}",
    "plan": f"have json world planner {SETTINGS_FLAGS}",
    "point": f"json localizer {SETTINGS_FLAGS}",
    "probe": f"trials json policy localizer {SETTINGS_FLAGS}",
    "relabel": f"out preview back box distance workers ray against-truth seed json tracker {SETTINGS_FLAGS}",
    "report": "json",
    "resume": "set yes json",
    "run": f"seed max-ticks out no-video yes json {PART_FLAGS}",
    "setup": "client-only source python",
    "studio": f"port runs tasks {PART_FLAGS}",
    "track": f"out point box start frames json tracker {SETTINGS_FLAGS}",
    "train": "out from steps rate batch chunk turns dropout join seed scale cache cpu precision json",
}

MINECRAFT_OPTIONS = "port display start_timeout step_timeout"
POINTING_OPTIONS = "base_url api_key_env timeout retries max_tokens in_process device precision"
SAM2_OPTIONS = "width height memory every close_up interval device precision"
OPTIONS_BY_PART = {
    "world": {"voxel": "", "minestudio": MINECRAFT_OPTIONS, "minerl": MINECRAFT_OPTIONS},
    "planner": {
        "recipes": "know_how",
        "openai": "base_url api_key_env timeout retries temperature json_schema tools repairs max_calls "
        "max_tokens max_reply_tokens prompts know_how replay",
    },
    "localizer": {
        "pixels": "",
        "oracle": "",
        "unreliable": "rate",
        **dict.fromkeys(("molmo", "qwen", "gemini"), POINTING_OPTIONS),
    },
    "tracker": {"sam2": SAM2_OPTIONS, "none": SAM2_OPTIONS, "oracle": ""},
    "policy": {"teacher": "", **dict.fromkeys(("rocket1", "rocket1-mini"), "nucleus device precision")},
    "explorer": {"frontier": "radius depths", "random": "", "none": ""},
}

KEYS_BY_MODEL = {
    Task: "name description scene vary minecraft_spawns goal steps success failure max_ticks "
    "published caveats",
    TaskStep: "obtain goal interact place remember go_to call node steps count target until hold at after "
    "when approve success max_ticks retries fallback optional repeat repeat_until",
    Scene: "inventory commands minecraft_commands voxel_commands biome",
    Condition: "has mined killed used crafted stats where at near all_of any_of none_of",
    Result: "format goal seed outcome reason stage ticks seconds inventory parts privileged protocol "
    "tracker_frames ticks_by_controller seconds_by_stage calls tokens milestones steps paused resumed_at "
    "recovery folder",
}

PARAMETERS_BY_CALLABLE = {
    "rocket_agent:Agent": "stack world planner localizer tracker policy explorer options",
    "rocket_agent:Agent.run": "goal seed max_ticks out video",
    "rocket_agent:Agent.resume": "folder task",
    "rocket_agent:Agent.fork": "folder out at max_ticks task",
    "rocket_agent:Agent.episode": "task seed",
    "rocket_agent.conformance:Clip": "frames box",
    "rocket_agent.graphs.guide:Turn": "down right",
    "rocket_agent.parts:Cue": "points negatives box fixed",
    "rocket_agent.parts:Situation": "goal inventory resources frames",
    "rocket_agent.policy:load_policy": "precision",
    "rocket_agent.pool:Pool": "workers",
    "rocket_agent.search:Search": "step pose inventory places looked hindered seed may_dig advice",
    "rocket_agent.steps:Interact": "interaction target until hold",
}


@pytest.mark.parametrize("module", NAMES_BY_MODULE)
def test_documented_names_are_importable(module):
    namespace = resolve_name(f"rocket_agent{module}:")
    assert namespace.__name__ == f"rocket_agent{module}"
    assert all(attrgetter(name)(namespace) is not None for name in NAMES_BY_MODULE[module].split())


@pytest.mark.parametrize("name", FLAGS_BY_COMMAND)
def test_documented_flags_are_accepted(name):
    command = typer.main.get_command(build_app([name])).commands[name]
    flags = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
    assert {f"--{flag}" for flag in FLAGS_BY_COMMAND[name].split()} <= flags


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind, names in OPTIONS_BY_PART.items() for name in names]
)
def test_documented_parts_take_documented_options(kind, name):
    parameters = inspect.signature(registry.load_factory(kind, name)).parameters
    assert set(OPTIONS_BY_PART[kind][name].split()) <= parameters.keys()


@pytest.mark.parametrize("model", KEYS_BY_MODEL, ids=attrgetter("__name__"))
def test_documented_keys_are_fields(model):
    assert set(KEYS_BY_MODEL[model].split()) <= model.model_fields.keys()


@pytest.mark.parametrize("path", PARAMETERS_BY_CALLABLE)
def test_documented_parameters_are_accepted(path):
    parameters = inspect.signature(resolve_name(path)).parameters
    assert set(PARAMETERS_BY_CALLABLE[path].split()) <= parameters.keys()
