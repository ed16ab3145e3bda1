"""ROCKET-2 with the conv backbone: the choice of goal frames, and agreement between training and play."""

import numpy as np
import pytest
import torch

from rocket_agent.game import Action, Interaction
from rocket_agent.policy import rocket2
from rocket_agent.policy.actions import encode, vectorize_action
from rocket_agent.policy.checkpoints import save_checkpoint
from rocket_agent.policy.config import INTERACTION_IDS, ROCKET2_MINI
from rocket_agent.policy.rocket2 import Rocket2Mini
from rocket_agent.policy.rocket2_network import Rocket2Network
from rocket_agent.policy.training import objectives


def test_goal_frame_shows_the_target_of_its_tick():
    torch.manual_seed(0)
    has_mask, label_starts = torch.rand(200, 32) < 0.5, torch.rand(200, 32) < 0.1
    goal_ticks, set_ticks, has_goal = objectives.sample_goal_ticks(has_mask, label_starts)
    label_ids, ticks = label_starts.cumsum(dim=1), torch.arange(32)
    last_mask_ticks = torch.where(has_mask, ticks, -1).cummax(dim=1).values
    last_start_ticks = torch.where(label_starts, ticks, 0).cummax(dim=1).values
    assert torch.equal(has_goal, last_mask_ticks >= last_start_ticks)
    assert has_mask.gather(1, goal_ticks)[has_goal].all()
    assert torch.equal(label_ids.gather(1, goal_ticks), label_ids)
    assert (set_ticks <= ticks).all()
    assert (goal_ticks < ticks).any() and (goal_ticks > ticks).any()


def test_play_has_the_log_probabilities_of_training(tmp_path, monkeypatch):
    monkeypatch.setattr(objectives, "_RENEWAL_PROBABILITY", 0)
    monkeypatch.setattr(objectives, "_LATER_GOAL_FRACTION", 0)
    monkeypatch.setattr(objectives, "_RECENT_BEARING_FRACTION", 0)
    monkeypatch.setattr(rocket2, "_MIN_BEARING_LOGIT", np.inf)
    torch.manual_seed(0)
    network = Rocket2Network(ROCKET2_MINI).eval()
    # With the initial scales, the outputs barely depend on the goal's expected bearing.
    for name, parameter in network.named_parameters():
        if name.startswith(("segmenter", "buttons")) and parameter.ndim > 1:
            parameter.data *= 3 if name.startswith("segmenter") else 10
    torch.nn.init.constant_(network.segmenter.output.bias, 5)  # the object is visible
    save_checkpoint(network, tmp_path)
    frames = np.random.default_rng(0).integers(256, size=(4, 72, 128, 3), dtype=np.uint8)
    masks = np.zeros((4, 72, 128), bool)
    masks[:, 20:36, 80:96] = True
    actions = [Action(yaw=10), Action(yaw=10, pitch=-10), Action(forward=True), Action(attack=True)]
    buttons, camera = zip(*map(encode, actions), strict=True)

    policy, losses = Rocket2Mini(tmp_path), []
    policy.set_goal_frame(frames[0], masks[0], Interaction.MINE)
    for frame, action, button_class in zip(frames, actions, buttons, strict=True):
        losses.append(-policy.log_probs(frame)[0][button_class])
        policy.record_action(action)

    columns = {
        "frames": frames,
        **dict.fromkeys(("goal_masks", "target_masks"), masks),
        "interactions": [INTERACTION_IDS[Interaction.MINE]] * 4,
        "previous_actions": [vectorize_action(action) for action in (Action(), *actions[:-1])],
        "buttons": buttons,
        "camera": camera,
        **dict.fromkeys(("firsts", "fresh"), (True, False, False, False)),
        "counted": [True] * 4,
    }
    batch = {name: torch.from_numpy(np.array([column])) for name, column in columns.items()}
    with torch.no_grad():
        expected = objectives.compute_goal_losses(network, batch)["buttons"].item()
    assert np.mean(losses) == pytest.approx(expected, abs=1e-4)
