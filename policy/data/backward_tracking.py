"""The paper's backward relabelling: prompt a tracker at the crosshair before an event, and track backward."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, islice
from operator import not_

from rocket_agent.game import Frame, Interaction, Mask
from rocket_agent.parts import Cue, Tracker
from rocket_agent.parts.validation import validate_mask
from rocket_agent.policy.data.contractor_format import parse_poses
from rocket_agent.policy.data.crosshair import create_central_cue, create_whole_object_cue, remove_crosshair
from rocket_agent.policy.data.events import Event
from rocket_agent.policy.data.labels import Label, encode_mask
from rocket_agent.policy.data.outlines import Block, PosedFrame, find_outlined_block
from rocket_agent.policy.data.recordings import Segment
from rocket_agent.policy.data.region_growing import FOREGROUND_MARGIN, dilate_mask, grow_region
from rocket_agent.policy.data.relabel_config import RelabelConfig

MIN_PROMPT_INTERVAL = 3  # frames


def read_posed_frames(segment: Segment) -> Iterator[PosedFrame]:
    """Yield each frame of `segment` with the player's pose."""
    return map(PosedFrame, segment.frames(), parse_poses(segment.read_lines()))


def track_backward(
    posed_frames: Iterable[PosedFrame], events: Sequence[Event], tracker: Tracker, config: RelabelConfig
) -> Iterator[Label]:
    """Yield a label for each of `events`, from the first frame in which `tracker` finds its target.

    At most `config.back` of `posed_frames` are kept in memory.
    """
    by_tick = {event.tick: event for event in events}
    recent: deque[PosedFrame] = deque(maxlen=config.back)
    for tick, posed_frame in enumerate(posed_frames):
        recent.appendleft(posed_frame)
        if event := by_tick.get(tick):
            history = list(islice(recent, tick + 1 - event.start))
            masks = [encode_mask(mask) for mask in _track_event(event, history, tracker, config)]
            visible_masks = list(dropwhile(not_, reversed(masks)))
            yield Label(tick + 1 - len(visible_masks), event.interaction, event.name, visible_masks)


def _track_event(
    event: Event, history: Sequence[PosedFrame], tracker: Tracker, config: RelabelConfig
) -> Iterator[Mask | None]:
    event_frame, *earlier_frames = (posed_frame.frame for posed_frame in history)
    if config.box is not None:
        return _track_cue(create_central_cue(event_frame, config.box), event_frame, earlier_frames, tracker)
    targets_block = event.interaction in (Interaction.MINE, Interaction.USE)
    if targets_block and (block := find_outlined_block(history, event.mined_block or "")):
        return _track_block(block, history, tracker)
    event_frame = remove_crosshair(event_frame)
    if event.interaction is Interaction.HUNT:
        return _track_mob(event_frame, earlier_frames, tracker)
    # No region growing for a plant, which has the ground's colour, or for an approach.
    cue = (
        create_whole_object_cue(event_frame, tracker)
        if targets_block and not event.is_incidental
        else create_central_cue(event_frame, 0)
    )
    return _track_cue(cue, event_frame, earlier_frames, tracker)


def _track_cue(
    cue: Cue, event_frame: Frame, earlier_frames: Sequence[Frame], tracker: Tracker
) -> Iterator[Mask | None]:
    if (mask := validate_mask(tracker.start(event_frame, cue), event_frame)) is not None:
        yield mask
        yield from (validate_mask(tracker.track(frame), frame) for frame in earlier_frames)


def _track_mob(
    event_frame: Frame, earlier_frames: Sequence[Frame], tracker: Tracker
) -> Iterator[Mask | None]:
    """Track a mob. Region growing by colour restores the legs, which a tracker tends to lose."""
    masks = _track_cue(create_whole_object_cue(event_frame, tracker), event_frame, earlier_frames, tracker)
    for mask, frame in zip(masks, (event_frame, *earlier_frames), strict=False):
        yield None if mask is None else grow_region(mask, frame) & dilate_mask(mask, FOREGROUND_MARGIN)


def _track_block(block: Block, history: Sequence[PosedFrame], tracker: Tracker) -> Iterator[Mask | None]:
    """Track `block`, and prompt `tracker` again whenever its mask leaves the block's projection."""
    prompt_age = None  # age of the last prompt; None while the block is out of the frame
    for age, (frame, pose) in enumerate(history):
        if not (pose and (shape := block.project_faces(frame, pose))):
            prompt_age = None
            yield None
            continue
        mask = None if prompt_age is None else validate_mask(tracker.track(frame), frame)
        if prompt_age is None or (age - prompt_age >= MIN_PROMPT_INTERVAL and not shape.matches_mask(mask)):
            mask, prompt_age = validate_mask(tracker.start(frame, shape.cue), frame), age
        yield None if mask is None else shape.refine_mask(mask)
