"""Masks on the hotbar. With the `switch` interaction, a mask on an item prompts the policy to select it."""

import numpy as np

from rocket_agent.game import FRAME_HEIGHT, FRAME_WIDTH, Mask
from rocket_agent.rules.screens import find_hotbar_slot, get_hotbar_icon_box


def render_slot_mask(slot: int) -> Mask:
    """Return a full-size mask that covers the icon of hotbar slot `slot`."""
    left, top, right, bottom = get_hotbar_icon_box(slot)
    mask = np.zeros((FRAME_HEIGHT, FRAME_WIDTH), bool)
    mask[top:bottom, left:right] = True
    return mask


def find_masked_slot(mask: Mask) -> int | None:
    """Return the hotbar slot under the centroid of `mask`, which may have any resolution, or None."""
    if not mask.any():
        return None
    y, x = (np.argwhere(mask).mean(axis=0) + 0.5) * FRAME_WIDTH / mask.shape[1]
    return find_hotbar_slot(x, y)
