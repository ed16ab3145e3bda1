import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocket_agent.tools.localizers.replies import parse_gemini, parse_molmo, parse_qwen

property_settings = settings(derandomize=True, database=None, deadline=None, max_examples=40)
thousandths = st.lists(st.tuples(st.integers(0, 1000), st.integers(0, 1000)), min_size=1, max_size=12)
prose = st.text(st.characters(exclude_characters="<\"'"), max_size=30)


def format_molmo(points):
    pairs = (f'x{n}="{x / 10}" y{n}="{y / 10}"' for n, (x, y) in enumerate(points, 1))
    return f'<points {" ".join(pairs)} alt="cow">cow</points>'


def format_molmo2(points):
    triples = (f"{n} {x:03} {y:03}" for n, (x, y) in enumerate(points, 1))
    return f'<points coords="1 {" ".join(triples)}">cow</points>'


def format_qwen(points):
    return f"```json\n{json.dumps([{'point_2d': point, 'label': 'cow'} for point in points], indent=2)}\n```"


def format_gemini(points):
    return json.dumps([{"point": [y, x], "label": "cow"} for x, y in points])


FORMATS = [
    (format_molmo, parse_molmo),
    (format_molmo2, parse_molmo),
    (format_qwen, parse_qwen),
    (format_gemini, parse_gemini),
]


def to_thousandths(fractions):
    return [(round(x * 1000), round(y * 1000)) for x, y in fractions]


@pytest.mark.parametrize(("format_reply", "parse_reply"), FORMATS)
@property_settings
@given(points=thousandths, before=prose, after=prose)
def test_points_round_trip_with_surrounding_prose(format_reply, parse_reply, points, before, after):
    assert to_thousandths(parse_reply(before + format_reply(points) + after)) == points


@pytest.mark.parametrize(("format_reply", "parse_reply"), FORMATS)
@property_settings
@given(points=thousandths)
def test_truncated_reply_parses_to_prefix_of_points(format_reply, parse_reply, points):
    reply = format_reply(points)
    counts = []
    for length in range(len(reply) + 1):
        parsed = to_thousandths(parse_reply(reply[:length]))
        assert parsed == points[: len(parsed)]
        counts.append(len(parsed))
    assert counts == sorted(counts)
    assert set(counts) == set(range(len(points) + 1))


REPLY_FRAGMENTS = [
    "<point ",
    "<points ",
    'x="',
    'y="',
    '" ',
    'coords="',
    '"point":[',
    '"point_2d":[',
    "]",
    ",",
    " ",
    "-",
    ".",
]


@pytest.mark.parametrize(("format_reply", "parse_reply"), FORMATS)
@property_settings
@given(
    reply=st.lists(
        st.sampled_from(REPLY_FRAGMENTS) | st.integers(0, 2000).map(str) | st.text(max_size=3)
    ).map("".join)
)
def test_malformed_suffix_keeps_points_valid_and_in_bounds(format_reply, parse_reply, reply):
    points = parse_reply(format_reply([(100, 200)]) + reply)
    assert (0.1, 0.2) in points
    assert all(0 <= x <= 1 and 0 <= y <= 1 for x, y in points)


@pytest.mark.parametrize(
    ("parse_reply", "reply", "expected"),
    [
        (parse_molmo, 'Here: <point x="61.5" y="40.2" alt="cow">cow</point>.', [(615, 402)]),
        (parse_molmo, '<points x1="10" y1="120.5" x2="20" y2="30" alt="a">a</points>', [(200, 300)]),
        (parse_molmo, '<points alt="a" coords="1 1 615 402\t2 2 700 088">a</points>', [(615, 402)]),
        (parse_molmo, "There are none.", []),
        (parse_molmo, 'This isn\'t in the image, not even at x="5" y="5".', []),
        (parse_qwen, '[{"bbox_2d": [100, 200, 300, 600], "label": "cow"}]', [(200, 400)]),
        (parse_qwen, "{'point_2d': [-4, 10]}, {'point_2d': [1, 2, 3]}", []),
        (parse_gemini, '[{"box_2d": [100, 200, 300, 600]}]', [(400, 200)]),
        (parse_gemini, "[]", []),
        (parse_gemini, '[{"box_2d": [100, 200]}]', [(200, 100)]),
        (parse_qwen, '[{"point_2d": ["100", "200"]}]', [(100, 200)]),
        (parse_qwen, '[{"point_2d": [[100, 200], [300, 400]]}]', [(100, 200), (300, 400)]),
        (parse_qwen, '[{"bbox": [100, 200, 300, 600], "size": [4, 4]}]', [(200, 400)]),
        (parse_qwen, '[{"bbox_2d": [[100, 200], [300, 600]]}]', [(200, 400)]),
        (parse_qwen, "<|box_start|>(100,200),(300,600)<|box_end|>", [(200, 400)]),
        (parse_qwen, "cow(100,200),(300,600)", [(200, 400)]),
    ],
)
def test_example_replies_parse_to_expected_points(parse_reply, reply, expected):
    assert to_thousandths(parse_reply(reply)) == expected


def test_same_tag_uses_model_specific_scale():
    reply = '<points x1="56" y1="91" alt="cow">cow</points>'
    assert parse_molmo(reply) == [(0.56, 0.91)]
    assert parse_qwen(reply, 560, 364) == [(0.1, 0.25)]
