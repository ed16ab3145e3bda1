"""Point verification and target persistence under localizer errors."""

import pytest
from support.flat_scene import make_flat_scene

from rocket_agent import Agent, Condition, Task
from rocket_agent.game import Action
from rocket_agent.policy.teacher import Teacher
from rocket_agent.runs.recorder import read_run
from rocket_agent.tasks.build import interact
from rocket_agent.tools.localizers.oracle import OracleLocalizer
from rocket_agent.tools.trackers.oracle import OracleTracker

SUMMON_COMMANDS = "/summon cow ~2 ~ ~16 {NoAI:1}", "/summon sheep ~-3 ~ ~14 {NoAI:1}"
HUNT = Task(
    scene=make_flat_scene(*SUMMON_COMMANDS, diamond_sword=1),
    steps={"hunt": interact("hunt", "the cow")},
    success=Condition(killed={"cow": 1}),
    failure=Condition(killed={"sheep": 1}),
    max_ticks=150,
)


class FaultyLocalizer(OracleLocalizer):
    """Locates the description in `substitutions` instead, whose keys are 1-based call numbers."""

    def __init__(self, substitutions):
        self.substitutions, self.calls = substitutions, 0

    def locate(self, frame, description):
        self.calls += 1
        return super().locate(frame, self.substitutions.get(self.calls, description))


class RecordingPolicy:
    """A no-op policy that records its resets, and whether each call has a mask."""

    def __init__(self):
        self.reset_count, self.masked = 0, []

    def reset(self, seed):
        self.reset_count += 1

    def act(self, frame, mask, interaction):
        self.masked.append(mask is not None)
        return Action()


class PromptFrameTracker(OracleTracker):
    interval = 3

    def start(self, frame, cue):
        super().start(frame, cue)
        return super().track(frame)

    def track(self, frame):
        return None


@pytest.mark.parametrize(
    "substitutions", [{1: "sheep"}, {2: "sheep"}, {2: "lava"}, {3: "sheep"}, {3: "lava"}]
)
def test_single_localizer_error_causes_no_failure_or_exploration(substitutions, tmp_path):
    result = Agent("oracle", localizer=FaultyLocalizer(substitutions)).run(HUNT, out=tmp_path, video=False)
    assert result.outcome == "success"
    assert not [event for event in read_run(tmp_path).events() if event["event"] == "explore"]


def test_policy_resets_only_after_two_points_on_another_target():
    def count_resets(substitutions):
        policy = RecordingPolicy()
        Agent("oracle", localizer=FaultyLocalizer(substitutions), policy=policy).run(HUNT, max_ticks=65)
        return policy.reset_count

    assert count_resets({}) == count_resets({3: "sheep"}) == 1
    assert count_resets(dict.fromkeys(range(3, 9), "sheep")) == 2


def test_tracker_interval_sets_localizer_frequency():
    policy = RecordingPolicy()
    Agent("oracle", tracker=PromptFrameTracker(), policy=policy).run(HUNT, max_ticks=31)
    assert (policy.masked, policy.reset_count) == ([True, False, False] * 10, 1)


def test_unreached_target_is_retried_after_approach():
    class ShortRangePolicy(Teacher):
        def act(self, frame, mask, interaction):
            too_small = interaction == "hunt" and (mask is None or mask.sum() < 450)
            return Action() if too_small else super().act(frame, mask, interaction)

    assert Agent("oracle", policy=ShortRangePolicy()).run(HUNT, max_ticks=200).outcome == "success"


def test_drop_is_not_collected_after_mining_wrong_block(tmp_path):
    scene = make_flat_scene("/setblock ~1 ~1 ~2 dirt", "/setblock ~-1 ~1 ~6 clay")
    localizer = FaultyLocalizer({1: "dirt", 2: "dirt"})
    result = Agent("oracle", localizer=localizer).run(
        Task(goal="clay ball", scene=scene), 0, 200, tmp_path, video=False
    )
    stop_reasons = [event["ending"] for event in read_run(tmp_path).events() if event["event"] == "verify"]
    assert (result.outcome, stop_reasons[0], stop_reasons.count("harvested")) == ("success", "wrong", 1)
