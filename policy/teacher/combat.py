"""How the teacher keeps its distance from a monster that it hunts."""

from dataclasses import replace

from rocket_agent.game import Action
from rocket_agent.rules.survival import MONSTERS

# Blocks between the two centres. The player's reach is longer than a zombie's, and than a creeper's trigger.
_MIN_DISTANCES = dict.fromkeys(MONSTERS, 2.4) | {"skeleton": 0.0, "creeper": 3.0}
_CREEPER_RETREAT_DISTANCE = 7.0


def keep_distance(action: Action, target_name: str | None, distance: float, is_hurt: bool) -> Action:
    """Return `action`, walking backwards if a monster is too near. A creeper that `is_hurt` may be lit."""
    is_lit = target_name == "creeper" and is_hurt
    if distance >= (_CREEPER_RETREAT_DISTANCE if is_lit else _MIN_DISTANCES.get(target_name or "", 0.0)):
        return action
    return replace(action, forward=False, back=True, sprint=False, jump=False)
