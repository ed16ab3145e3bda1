"""The built-in parts pass the checks, and each injected fault fails with a message that identifies it."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest
from support.chat_server import ChatServer
from support.minecraft import attach_client

from rocket_agent import Action, conformance, registry
from rocket_agent.conformance import Clip, ConformanceError
from rocket_agent.errors import PlanningError
from rocket_agent.game import Interaction
from rocket_agent.graphs.planners.recipes.planner import RecipePlanner
from rocket_agent.search import Descend, Fetch, LookAround, Walk
from rocket_agent.steps import Craft, Interact
from rocket_agent.worlds.voxel.world import VoxelWorld

CLIP = Clip([np.full((360, 640, 3), shade, np.uint8) for shade in (10, 20, 30)], "cow", (400, 100, 500, 200))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("world", "voxel"),
        ("planner", "recipes"),
        ("localizer", "pixels"),
        ("localizer", "oracle"),
        ("localizer", "unreliable:oracle"),
        ("tracker", "sam2:distilled"),
        ("tracker", "none:distilled"),
        ("tracker", "oracle"),
        ("policy", "rocket1-mini"),
        ("policy", "rocket2-mini"),
        ("policy", "teacher"),
        *(("explorer", name) for name in registry.BUILT_IN["explorer"]),
    ],
)
def test_built_in_part_conforms(kind, name):
    getattr(conformance, f"check_{kind}")(registry.build_part(kind, name))


def test_minestudio_client_conforms():
    with attach_client() as (world, _):
        conformance.check_world(world, repeatable=False)


def test_pointing_localizer_conforms():
    with ChatServer('<point x="70.0" y="40.0" alt="cow">cow</point>') as server:
        conformance.check_localizer(registry.build_part("localizer", "molmo", {"base_url": server.url}), CLIP)


def create_faulty_part(base, **members):
    return type("Faulty", (base,), members)()


class ConstantLocalizer:
    def locate(self, frame, description):
        return [CLIP.point]


class StatefulLocalizer:
    """Its output depends on the number of calls in the episode."""

    def begin(self, episode):
        self.calls = 0

    def locate(self, frame, description):
        self.calls += 1
        return [(450 + self.calls, 150)]


class RestorableLocalizer(StatefulLocalizer):
    def snapshot(self):
        return self.calls

    def restore(self, snapshot):
        self.calls = snapshot


def mutate_frame(self, frame, *_):
    frame[0, 0] += 1
    return [CLIP.point]


@pytest.mark.parametrize(
    ("localizer", "message"),
    [
        (object(), "has no locate"),
        (create_faulty_part(ConstantLocalizer, locate=lambda *_: CLIP.point), "a list of .x, y. pixels"),
        (
            create_faulty_part(ConstantLocalizer, locate=lambda *_: [CLIP.point[::-1]]),
            "not all inside the 640×360 frame",
        ),
        (
            create_faulty_part(ConstantLocalizer, locate=lambda *_: [(0.7, 0.4)]),
            "in pixels from the top left",
        ),
        (create_faulty_part(ConstantLocalizer, locate=lambda *_: None), "a Clip of your own"),
        (create_faulty_part(ConstantLocalizer, locate=mutate_frame), "work on a copy"),
        (
            create_faulty_part(
                ConstantLocalizer,
                locate=lambda *_: [(450 + random.randrange(40), 150 + random.randrange(40))],
            ),
            "Seed any",
        ),
        (StatefulLocalizer(), "after a resume"),
        (create_faulty_part(RestorableLocalizer, restore=lambda *_: None), "after a resume"),
        (
            create_faulty_part(RestorableLocalizer, snapshot=lambda self: np.int64(self.calls)),
            "must be JSON-serializable",
        ),
    ],
)
def test_faulty_localizers_fail(localizer, message):
    with pytest.raises(ConformanceError, match=message):
        conformance.check_localizer(localizer, CLIP)


def test_stateful_localizer_passes_if_restorable_or_not_repeatable():
    conformance.check_localizer(RestorableLocalizer(), CLIP)
    conformance.check_localizer(StatefulLocalizer(), CLIP, repeatable=False)


def test_error_on_implicit_target_gets_explanatory_note():
    with pytest.raises(KeyError, match="asks any localizer for 'dropped item'"):
        conformance.check_localizer(
            create_faulty_part(ConstantLocalizer, locate=lambda _, __, text: {"cow": [CLIP.point]}[text]),
            CLIP,
        )


class ConstantTracker:
    model_frames = 0

    def start(self, frame, cue):
        self.mask = CLIP.mask
        return self.mask

    def track(self, frame):
        self.model_frames += 1
        return CLIP.mask


def reset_frame_count(self, frame, cue):
    self.model_frames = 0
    return CLIP.mask


def overwrite_mask(self, frame):
    self.mask[0, 0] = True
    return self.mask


def shift_mask(self, frame):
    self.model_frames += 1
    return np.roll(CLIP.mask, self.model_frames)


@pytest.mark.parametrize(
    ("tracker", "message"),
    [
        (create_faulty_part(ConstantTracker, track=lambda *_: CLIP.mask.T), r"a mask of shape \(360, 640\)"),
        (create_faulty_part(ConstantTracker, start=lambda *_: ~CLIP.mask), r"indexed \[y, x\]"),
        (
            create_faulty_part(ConstantTracker, start=lambda _, __, cue: CLIP.mask if cue.points else None),
            "box=.400",
        ),
        (create_faulty_part(ConstantTracker, start=reset_frame_count), "running total"),
        (create_faulty_part(ConstantTracker, track=overwrite_mask), "Return a new array"),
        (create_faulty_part(ConstantTracker, track=shift_mask), "must forget"),
    ],
)
def test_faulty_trackers_fail(tracker, message):
    conformance.check_tracker(ConstantTracker(), CLIP)
    with pytest.raises(ConformanceError, match=message):
        conformance.check_tracker(tracker, CLIP)


class RandomYawPolicy:
    rng = random.Random(0)

    def reset(self, seed):
        self.rng = random.Random(seed)

    def act(self, frame, mask, interaction):
        return Action(yaw=self.rng.random())


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (create_faulty_part(RandomYawPolicy, act=lambda *_: {"forward": 1}), "rocket_agent.Action"),
        (
            create_faulty_part(
                RandomYawPolicy, act=lambda _, __, mask, ___: Action(yaw=math.nan if mask is None else 1)
            ),
            "finite",
        ),
        (create_faulty_part(RandomYawPolicy, act=lambda *_: Action(hotbar=9)), "from 0 to 8"),
        (create_faulty_part(RandomYawPolicy, act=mutate_frame), "work on a copy"),
        (create_faulty_part(RandomYawPolicy, reset=lambda *_: None), "seed its sampling"),
    ],
)
def test_faulty_policies_fail(policy, message):
    conformance.check_policy(RandomYawPolicy(), CLIP)
    with pytest.raises(ConformanceError, match=message):
        conformance.check_policy(policy, CLIP)


def plan_from_empty_inventory(self, situation):
    return RecipePlanner.plan(self, replace(situation, inventory={}))


def suppress_planning_error(self, situation):
    try:
        return RecipePlanner.plan(self, situation)
    except PlanningError:
        return []


def mutate_inventory(self, situation):
    situation.inventory["stick"] = 2
    return []


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"plan": lambda *_: ["chop a tree"]}, "a list of steps"),
        ({"plan": lambda *_: [Craft(item="wooden_pickaxe")]}, "'craft 1 wooden_pickaxe' toward .* fails"),
        (
            {"plan": lambda *_: [Interact(interaction=Interaction.MINE, target="log")]},
            "what its `until` names",
        ),
        ({"plan": plan_from_empty_inventory}, "already held"),
        ({"plan": suppress_planning_error}, "Raise PlanningError"),
        ({"plan": mutate_inventory}, "work on a copy"),
        ({"choose_view": lambda _, target, views: len(views)}, "index from 0"),
    ],
)
def test_faulty_planners_fail(members, message):
    with pytest.raises(ConformanceError, match=message):
        conformance.check_planner(create_faulty_part(RecipePlanner, **members))


@pytest.mark.parametrize(
    ("next_move", "message"),
    [
        (lambda search: (3, 4), "a move of rocket_agent.search"),
        (lambda search: Walk(math.inf, 0), "finite"),
        (lambda search: LookAround(), "search.looked is true"),
        (lambda search: Descend(11), "may_dig is false"),
        (lambda search: Fetch({"Oak Logs": 4}), "by id or tag"),
        (lambda search: Fetch({"#logs": 4}), "already held"),
        (lambda search: search.places.visited_positions.clear(), "work on a copy"),
        (lambda search: Walk(random.random(), 0), "from search.seed"),
    ],
)
def test_faulty_explorers_fail(next_move, message):
    with pytest.raises(ConformanceError, match=message):
        conformance.check_explorer(create_faulty_part(object, next_move=staticmethod(next_move)))


def transform_observations(transform):
    return {"step": lambda self, action: transform(VoxelWorld.step(self, action))}


def transform_actions(transform):
    return {"step": lambda self, action: VoxelWorld.step(self, transform(action))}


def reuse_frame(self):
    observation = VoxelWorld._build_observation(self)
    buffer = vars(self).setdefault("buffer", observation.frame)
    buffer[:] = observation.frame
    return replace(observation, frame=buffer)


def reset_ignoring_seed(self, seed, scene):
    self.resets = getattr(self, "resets", 0) + 1
    return VoxelWorld.reset(self, self.resets, scene)


def restore_with_extra_tick(self, snapshot):
    observation = VoxelWorld.restore(self, snapshot)
    self.step(Action())
    return observation


def close_non_idempotently(self):
    if hasattr(self, "_seed"):
        del self.simulation


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (
            transform_observations(lambda observation: (observation, 0.0, False, {})),
            "tuple, not an Observation",
        ),
        (
            transform_observations(
                lambda observation: replace(observation, frame=observation.frame[::2, ::2])
            ),
            r"\(360, 640, 3\) and uint8",
        ),
        (
            transform_observations(lambda observation: replace(observation, slots=observation.slots[:9])),
            "reported 9 slots",
        ),
        (
            transform_observations(lambda observation: replace(observation, slots=observation.slots[::-1])),
            "where the scene gives",
        ),
        (
            transform_actions(lambda action: replace(action, hotbar=action.hotbar and action.hotbar - 1)),
            "count from 0",
        ),
        (transform_actions(lambda action: replace(action, yaw=-action.yaw)), r"turned by \(10, -10\)"),
        (transform_actions(lambda action: replace(action, inventory=False)), "open and then close"),
        (
            transform_actions(lambda action: replace(action, forward=False, back=action.forward)),
            "way it faces",
        ),
        ({"_build_observation": reuse_frame}, "changed an observation"),
        ({"reset": reset_ignoring_seed}, "same seed, scene and actions"),
        ({"restore": restore_with_extra_tick}, "differently after restore"),
        ({"close": close_non_idempotently}, "closed twice"),
    ],
)
def test_faulty_worlds_fail(members, message):
    with pytest.raises(ConformanceError, match=message):
        conformance.check_world(create_faulty_part(VoxelWorld, **members))
