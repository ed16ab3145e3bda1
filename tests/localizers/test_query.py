import numpy as np
import pytest

from rocket_agent import InputError
from rocket_agent.tools.localizers.query import parse_query, rank_points
from rocket_agent.worlds.voxel.blocks import LABELS


def parse_to_label_names(text):
    query = parse_query(text, LABELS)
    return [{LABELS[label] for label in choice} for choice in query.choices], query.order


@pytest.mark.parametrize(
    ("text", "choices", "order"),
    [
        ("the Left Chest", [{"chest"}], "left"),
        ("a sheep in the right pen", [{"sheep"}], "right"),
        ("minecraft:oak_log or birch logs", [{"oak_log", "birch_log"}], "nearest"),
        ("stone", [{"stone"}], "nearest"),
        ("poppies", [{"poppy"}], "nearest"),
        ("diamond", [{"diamond_ore", "diamond_block"}], "nearest"),
        ("the ocean", [{"water"}], "nearest"),
        ("cow or llama", [{"cow"}], "nearest"),
        ("the chest, or else the oak door", [{"chest"}, {"oak_door"}], "nearest"),
    ],
)
def test_description_parses_to_choices_and_order(text, choices, order):
    assert parse_to_label_names(text) == (choices, order)


def test_tree_matches_every_log():
    assert parse_to_label_names("tree")[0] == [{name for name in LABELS if name.endswith("_log")}]


def test_unknown_name_error_suggests_closest_label():
    with pytest.raises(InputError, match="Did you mean 'sheep'"):
        parse_to_label_names("shep")


@pytest.mark.parametrize(
    ("order", "columns"), [("nearest", [2, 0, 1]), ("left", [0, 1, 2]), ("right", [2, 1, 0])]
)
def test_rank_points_returns_one_point_inside_each_component(order, columns):
    target_mask, distance = np.zeros((9, 30), bool), np.ones((9, 30))
    for column, block_distance in enumerate((6, 9, 3)):
        target_mask[3:6, 10 * column + 3 : 10 * column + 7] = True
        distance[:, 10 * column : 10 * column + 10] = block_distance
    points = rank_points(target_mask, distance, order, (90, 300, 3))
    assert [x // 100 for x, _ in points] == columns
    assert all(target_mask[y // 10, x // 10] for x, y in points)


@pytest.mark.parametrize(
    ("text", "labels", "coat_colors"),
    [
        ("the white sheep", {"sheep"}, {"white"}),
        ("light grey or black sheep", {"sheep"}, {"light_gray", "black"}),
        ("red sheep or sheep", {"sheep"}, set()),
        ("a white birch log", {"birch_log"}, set()),
        ("the spruce tree", {"spruce_log"}, set()),
        ("birch wood", {"birch_log"}, set()),
        ("dark oak tree", {"dark_oak_log"}, set()),
        ("a red flower", {"poppy", "red_tulip"}, set()),
        ("yellow or blue flowers", {"dandelion", "cornflower", "blue_orchid"}, set()),
        ("the brown cow", {"cow"}, set()),
        ("red wool", {"red_wool"}, set()),
        ("a block of gold", {"gold_block"}, set()),
        ("the stone house", {"stone"}, set()),
        ("the wooden door", {name for name in LABELS if name.endswith("_door")}, set()),
    ],
)
def test_modifiers_filter_labels(text, labels, coat_colors):
    assert parse_to_label_names(text)[0] == [labels]
    assert parse_query(text, LABELS).coat_colors == (coat_colors,)


@pytest.mark.parametrize(
    "text",
    [
        "iron golem",
        "iron door",
        "blue tulip",
        "purple flower",
        "white house",
        "lava bucket",
        "wolf near a cow",
    ],
)
def test_unsupported_target_raises_input_error(text):
    with pytest.raises(InputError, match="Unknown block or mob"):
        parse_to_label_names(text)
