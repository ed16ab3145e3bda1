"""Emptying and refilling a water bucket, with only the pose as feedback."""

from rocket_agent.game import Action, Vector
from rocket_agent.player import Player
from rocket_agent.tools.controllers.input import InputController
from rocket_agent.tools.controllers.movement import look_at

CONTROLLER = "pouring"
_SNEAK = Action(sneak=True)  # so that no current carries the player over an edge
_STEP_BACK_TICKS = 6  # enough to stop overhanging an edge


def empty_bucket_below(player: Player) -> None:
    """Empty the held bucket on the solid block under `player`. Water aimed farther may be lost in lava."""
    controls = InputController(player, CONTROLLER)
    controls.repeat_action(Action(back=True, sneak=True), _STEP_BACK_TICKS)
    controls.turn_camera(90, controls.pose.yaw)
    controls.send_action(Action(use=True, sneak=True))
    controls.repeat_action(_SNEAK, player.world_spec.sync_ticks)


def refill_bucket(player: Player, source: Vector, flow_ticks: int) -> None:
    """Wait `flow_ticks`, collect the water at `source`, and wait `flow_ticks` again for the rest to drain.

    Flowing water would occlude the target and push `player` off its aim.
    """
    controls = InputController(player, CONTROLLER)
    controls.repeat_action(_SNEAK, flow_ticks)
    yaw = controls.pose.yaw
    look_at(controls, source)
    controls.send_action(Action(use=True, sneak=True))
    controls.turn_camera(45, yaw)
    controls.repeat_action(_SNEAK, flow_ticks)
