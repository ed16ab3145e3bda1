"""Parses the points in pointing models' replies.

Each parser returns points as fractions of the image's width and height, in the reply's order. Prose and code
fences around them are ignored, and points outside the image are dropped. An empty result does not mean that
the target is absent: `is_absence_reply` decides that.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import TypeAlias

NormalizedPoint: TypeAlias = tuple[float, float]  # x and y, from 0 to 1

_NUMBER = r"-?\d{1,9}(?:\.\d{0,20})?"
_TAG = re.compile(r"<points?\s([^<>]*)")
_PAIR = re.compile(rf"""\bx(\d*)\s*=\s*["']\s*({_NUMBER})\s*["']\s+y\1\s*=\s*["']\s*({_NUMBER})\s*["']""")
_COORDS = re.compile(r"""\bcoords\s*=\s*["']([\d\s.;:,]*)["'\s]""")  # up to the last whole number
_TRIPLE = re.compile(r" +\d+ +(\d{3,4}) +(\d{3,4})\b")
_QUOTED_NUMBER = rf"""["']?{_NUMBER}["']?"""
_NUMBER_LIST = rf"\[\s*{_QUOTED_NUMBER}(?:\s*,\s*{_QUOTED_NUMBER}){{1,3}}\s*\]"
_JSON_LIST = re.compile(rf"""["'](\w+)["']\s*:\s*(?:\[\s*)?({_NUMBER_LIST}(?:\s*,\s*{_NUMBER_LIST})*)""")
_COORDINATE_KEYS = {"point", "points", "point_2d", "box", "bbox", "box_2d", "bbox_2d"}
_CORNER = rf"\(\s*({_NUMBER})\s*,\s*({_NUMBER})\s*\)"
_CORNER_PAIR = re.compile(rf"{_CORNER}\s*,\s*{_CORNER}")  # Qwen2-VL's box; servers strip its special tokens

_CODE_FENCE = re.compile(r"```(?:json)?")
_CLOSED_TAG = re.compile(r"<points?\s[^<>]*(?:/>|>[^<>]*</points?>)\.?")
_COORDINATE_SYNTAX = re.compile(r"""<points?\b|\d["']?\s*,\s*["']?-?\d""")
_EMPTY_RESULT = re.compile(r"""\[\s*\]|["'](?:point|b?box)\w*["']\s*:\s*null|^(?:null|\{\s*\}|no\.?)$""")
_NEGATION = r"(?:\bnot|n't|\bcannot|\bunable to)"
_IMAGE = r"(?:image|picture|photo|frame|scene|screenshot)"
_MISSING_IMAGE = re.compile(
    rf"\bno {_IMAGE}|{_NEGATION} (?:see|view|find|process) (?:(?:an|any|the|your) )?(?:image|picture)"
)
_ABSENCE = re.compile(
    "|".join(
        [
            r"\b(?:none|absent)\b",
            r"\bthere(?: is| are|'s) no\b",
            r"\bthere (?:is|are)(?:n't| not)\b",
            r"\b(?:sees?|shows?|contains?|found|has) no\b",
            rf"\b(?:no|nothing)\b[^.,\n]{{0,80}}\b(?:visible|present|found|seen|detected|in \w+ {_IMAGE})",
            rf"{_NEGATION} (?:\w+ )?(?:visible|present|found|seen?|shown?|find|locate|detect|contain|appear)",
            rf"{_NEGATION} (?:\w+ )?in (?:view|sight|(?:\w+ ){{1,2}}{_IMAGE})",
        ]
    )
)


def parse_molmo(reply: str) -> list[NormalizedPoint]:
    """Return the points in `reply`: Molmo's attributes in percent, or Molmo 2's `coords` in thousandths."""
    return _normalize_points(_parse_tag_pairs(reply), 100, 100) + _normalize_points(
        _parse_tag_coords(reply), 1000, 1000
    )


def parse_qwen(reply: str, width: int = 1000, height: int = 1000) -> list[NormalizedPoint]:
    """Return the points in `reply`, whose coordinates run up to `width` and `height`.

    Qwen3-VL uses thousandths. For Qwen2.5-VL, which uses pixels, pass the image's size.
    """
    points = [*_parse_json_points(reply), *_parse_tag_pairs(reply)]
    points = points or [_get_centre(corners) for corners in _CORNER_PAIR.findall(reply)]
    return _normalize_points(points, width, height)


def parse_gemini(reply: str) -> list[NormalizedPoint]:
    """Return the points in `reply`. Gemini uses thousandths, with y first."""
    return _normalize_points(((x, y) for y, x in _parse_json_points(reply)), 1000, 1000)


def is_absence_reply(reply: str) -> bool:
    """Return whether `reply` has no coordinates and says that the target is absent, in JSON or English."""
    text = _CODE_FENCE.sub("", reply).strip().lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    if _COORDINATE_SYNTAX.search(text) or _MISSING_IMAGE.search(text):
        return False
    return bool(_EMPTY_RESULT.search(text) or _ABSENCE.search(text))


def is_complete(reply: str) -> bool:
    """Return whether `reply` is exactly one closed point tag or JSON list, so truncation removed no point."""
    text = _CODE_FENCE.sub("", reply).strip()
    try:
        return bool(_CLOSED_TAG.fullmatch(text)) or isinstance(json.loads(text), list)
    except (ValueError, RecursionError):
        return False


def _parse_tag_pairs(reply: str) -> Iterator[tuple[float, float]]:
    for attributes in _TAG.findall(reply):
        for _, x, y in _PAIR.findall(attributes):
            yield float(x), float(y)


def _parse_tag_coords(reply: str) -> Iterator[tuple[float, float]]:
    """Yield the first image's points. `coords` has an image index, then an id, x and y for each point."""
    for attributes in _TAG.findall(reply):
        for coords in _COORDS.findall(attributes):
            first_image = re.split(r"[\t;:,]", coords.strip())[0]
            for x, y in _TRIPLE.findall(first_image):
                yield float(x), float(y)


def _parse_json_points(reply: str) -> Iterator[tuple[float, float]]:
    """Yield points and box centres. A pattern finds them because the JSON is often malformed."""
    for key, text in _JSON_LIST.findall(reply):
        if key not in _COORDINATE_KEYS:
            continue
        lists = [re.findall(_NUMBER, numbers) for numbers in re.findall(_NUMBER_LIST, text)]
        is_box = "box" in key
        if is_box and [len(numbers) for numbers in lists] == [2, 2]:  # two corners
            lists = [lists[0] + lists[1]]
        yield from (
            _get_centre(numbers) for numbers in lists if len(numbers) == 2 or (is_box and len(numbers) == 4)
        )


def _get_centre(numbers: Sequence[str]) -> tuple[float, float]:
    """Return the centre of a box of 4 `numbers`, or the point that 2 `numbers` give."""
    return fmean(map(float, numbers[0::2])), fmean(map(float, numbers[1::2]))


def _normalize_points(
    points: Iterable[tuple[float, float]], width: int, height: int
) -> list[NormalizedPoint]:
    return [(x / width, y / height) for x, y in points if 0 <= x <= width and 0 <= y <= height]
