"""Parses target descriptions and ranks candidate points, for the `pixels` and `oracle` localizers."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from rocket_agent.errors import make_unknown_name_error
from rocket_agent.game import Point
from rocket_agent.rules import ITEMS, expand_tag
from rocket_agent.rules.names import find_item_id, find_mob_id
from rocket_agent.rules.survival import MONSTERS

Order: TypeAlias = Literal["nearest", "left", "right"]

MAX_CANDIDATES = 8
_MAX_NAME_WORDS = 3
MIN_RANKED_DISTANCE = 2.0  # blocks; nearer candidates tie on distance, so the smallest turn ranks first
_STOP_WORDS = {
    *("a", "an", "the", "some", "of", "minecraft", "lazuli"),
    *("nearest", "closest", "left", "right", "leftmost", "rightmost"),
}
_SYNONYMS = {
    **dict.fromkeys(("tree", "trunk", "wood"), ("log",)),
    **dict.fromkeys(("ocean", "sea", "lake", "river", "pond"), ("water",)),
    **dict.fromkeys(("monster", "hostile"), MONSTERS),
    "animal": ("cow", "sheep", "pig", "chicken"),
    **dict.fromkeys(("drop", "dropped"), ("item",)),
    "flower": tuple(sorted(expand_tag("#small_flowers"))),
    "torch": ("torch", "wall_torch"),
    "web": ("cobweb",),
    "reed": ("sugar_cane",),
    "plank": ("planks",),
    "sandstone": ("sandstone", "cut_sandstone", "smooth_sandstone"),
    "rock": ("stone",),
}
_SPELLINGS = {"grey": "gray", "golden": "gold"}
_PREPOSITION = re.compile(
    r"\b(?:in|on|at|by|near|beside|behind|under|above|below|inside|next to|with|that|which|from)\b"
)
_COLORS = frozenset(name.removesuffix("_wool") for name in expand_tag("#wool"))
_MATERIALS = frozenset(
    [
        *(name.removesuffix("_planks") for name in expand_tag("#planks")),
        *("stone", "wood", "coal", "iron", "gold", "redstone", "lapis", "diamond", "emerald"),
    ]
)
_MODIFIERS = _COLORS | _MATERIALS
# The labels whose color is not part of their name, by color.
_COLOR_PATTERNS = {
    "red": "poppy|redstone_.*",
    "yellow": "dandelion|gold_.*",
    "blue": "cornflower|lapis_.*|diamond_.*",
    "white": "oxeye_daisy|azure_bluet|lily_of_the_valley|birch_log",
    "green": "emerald_.*|.*_leaves|.*_sapling",
    "black": "coal_.*",
    "brown": "(?!birch).*_log",
}
_GENERIC_NOUNS = ("block", "blocks", "wall", "walls")  # "stone block" and "stone wall" mean the stone


class Query(NamedTuple):
    """A parsed target description."""

    choices: tuple[tuple[int, ...], ...]  # label indices; a choice applies only if no earlier one is visible
    order: Order
    coat_colors: tuple[frozenset[str], ...]  # the accepted sheep colors of each choice; empty for any


@lru_cache(maxsize=256)
def parse_query(description: str, names: tuple[str, ...]) -> Query:
    """Parse `description` against the label `names`.

    Examples are "the left chest", "oak log or birch log" and "the chest, or else the door".

    Raises:
        InputError: `description` matches no label.
    """
    text = description.lower()
    order: Order = (
        "left" if re.search(r"\bleft", text) else "right" if re.search(r"\bright", text) else "nearest"
    )
    choices = [_parse_choice(choice, names) for choice in re.split(r"\bor else\b", text)]
    if not (choices := [choice for choice in choices if choice[0]]):
        raise make_unknown_name_error("block or mob", description, [name.replace("_", " ") for name in names])
    return Query(tuple(labels for labels, _ in choices), order, tuple(colors for _, colors in choices))


def _parse_choice(text: str, names: Sequence[str]) -> tuple[tuple[int, ...], frozenset[str]]:
    """Return the labels of all alternatives in `text`, and the coat colors that its sheep may have."""
    labels: set[int] = set()
    sheep_colors: list[set[str]] = []
    alternatives = [_split_words(alternative) for alternative in re.split(r"\bor\b|,", text)]
    for words, next_words in zip(alternatives, [*alternatives[1:], []], strict=True):
        # In "red or yellow flower" and "oak or birch log", the alternatives share the last one's noun.
        if words and set(words) <= _MODIFIERS and len(next_words) > 1 and next_words[0] in _MODIFIERS:
            words = words + next_words[1:]
        matches, modifiers = _find_labels(words, names)
        labels.update(matches)
        if any(names[label] == "sheep" for label in matches):
            sheep_colors.append(modifiers & _COLORS)
    return tuple(sorted(labels)), frozenset().union(*sheep_colors) if all(sheep_colors) else frozenset()


def _split_words(text: str) -> list[str]:
    """Return the words before any trailing phrase such as "near the door". "Dark oak" is one word."""
    text = " ".join(_SPELLINGS.get(word, word) for word in re.findall("[a-z]+", text))
    text = re.sub(r"\b(light (?:blue|gray)|dark oak)\b", lambda match: match[0].replace(" ", "_"), text)
    text = re.sub(r"\b(blocks?) of (\w+)", r"\2 \1", text)
    text = next(filter(str.strip, _PREPOSITION.split(text)), "")
    return [word for word in text.split() if word not in _STOP_WORDS]


def _find_labels(words: Sequence[str], names: Sequence[str]) -> tuple[list[int], set[str]]:
    """Return the labels of the first noun in `words`, filtered by its modifiers, and those modifiers."""
    modifiers: set[str] = set()
    for start, word in enumerate(words):
        phrases = [
            "_".join(words[start:end]) for end in range(min(start + _MAX_NAME_WORDS, len(words)), start, -1)
        ]
        for phrase in phrases:
            if phrase in _MODIFIERS or (modifiers & _MATERIALS and phrase in _GENERIC_NOUNS):
                continue
            if labels := _match_labels(phrase, names):
                return _select_labels(labels, modifiers, names), modifiers
            if _is_other_object(phrase):
                return [], modifiers
        if word in _MODIFIERS:
            modifiers.add(word)
    if "wood" in modifiers:  # it is the noun in "birch wood"
        return _select_labels(_match_labels("wood", names), modifiers, names), modifiers
    # With no noun, a material is the target, as in "diamond" or "the stone house". A color does not.
    material = next((word for word in words if word in _MATERIALS), None)
    return _select_labels(
        _match_labels(material, names), modifiers & _COLORS, names
    ) if material else [], modifiers


def _is_other_object(phrase: str) -> bool:
    """Return whether `phrase`, which is no label, names a mob or an item, as "iron_golem" does."""
    noun = phrase.rpartition("_")[2]
    if noun in _SYNONYMS or noun in _GENERIC_NOUNS or phrase == "tall_grass":
        return False
    return bool(find_mob_id(phrase)) or ("_" in phrase and find_item_id(phrase) in ITEMS)


def _select_labels(labels: list[int], modifiers: set[str], names: Sequence[str]) -> list[int]:
    """Return the `labels` that have every modifier. A kind with one label, such as "brown cow", is kept."""
    for modifier in sorted(modifiers - {"wood"}, key=lambda modifier: (modifier in _COLORS, modifier)):
        pattern = re.compile(f"{modifier}_.*|{_COLOR_PATTERNS.get(modifier, '')}")
        selected = [label for label in labels if pattern.fullmatch(names[label])]
        has_variants = len(labels) > 1 or any(names[label].partition("_")[0] in _COLORS for label in labels)
        labels = selected if selected or has_variants else labels
    return labels


def _match_labels(phrase: str, names: Sequence[str]) -> list[int]:
    """Return the labels that equal `phrase`, or else end with it ("log"), or else start with it."""
    spellings = dict.fromkeys((phrase, phrase.removesuffix("s"), re.sub("ies$", "y", phrase), f"{phrase}s"))
    terms = [term for spelling in spellings for term in _SYNONYMS.get(spelling, (spelling,))]
    prefix_patterns = () if phrase in _GENERIC_NOUNS else ("{}_.*",)  # a wall torch is no wall
    for patterns in (("{}", ".*_{}") if terms[0] not in names else ("{}",), prefix_patterns):
        matcher = re.compile("|".join(pattern.format(term) for pattern in patterns for term in terms))
        if matches := [label for label, name in enumerate(names) if matcher.fullmatch(name)]:
            return matches
    return []


def rank_points(
    target_mask: NDArray[np.bool_], distance: NDArray[np.floating], order: Order, frame_shape: tuple[int, ...]
) -> list[Point]:
    """Return one pixel for each connected component of `target_mask`, on its near part and off its edge.

    Args:
        target_mask: A low-resolution mask of the target.
        distance: The distance in blocks at each cell of `target_mask`.
        order: How to sort the points. At most `MAX_CANDIDATES` are returned.
        frame_shape: The shape of the frame whose pixel coordinates are returned.
    """
    component_count, components = cv2.connectedComponents(target_mask.astype(np.uint8))
    rows, columns = np.nonzero(target_mask)
    height, width = target_mask.shape
    edge_distance = cv2.distanceTransform(np.pad(target_mask, 1).astype(np.uint8), cv2.DIST_L2, 3)[
        rows + 1, columns + 1
    ]
    centre_offset = np.hypot((columns + 0.5) / width - 0.5, ((rows + 0.5) / height - 0.5) * height / width)
    log_distance = np.log(np.maximum(distance[rows, columns], MIN_RANKED_DISTANCE))
    cost = log_distance + 0.6 * centre_offset - 0.3 * np.log(np.minimum(edge_distance, width / 16))

    cost_order = np.argsort(cost, kind="stable")
    best = cost_order[np.sort(np.unique(components[rows, columns][cost_order], return_index=True)[1])]
    if order != "nearest" and component_count > 2:
        # "Left" and "right" compare only prominent candidates, and exclude small distant ones.
        best = best[cost[best] < cost[best[0]] + 1.2]
        best = best[np.argsort(columns[best] * (1 if order == "left" else -1), kind="stable")]
    scale_x, scale_y = frame_shape[1] / width, frame_shape[0] / height
    return [
        (int((columns[i] + 0.5) * scale_x), int((rows[i] + 0.5) * scale_y)) for i in best[:MAX_CANDIDATES]
    ]
