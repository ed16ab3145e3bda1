"""Finds item tags, such as `#logs`, that were written without quotes and that YAML reads as comments."""

import re
from collections.abc import Iterator
from contextlib import suppress

import yaml

from rocket_agent.config.schema import normalize_id

_TAG_COMMENT = re.compile(r"(?P<tag>#(?:minecraft:)?\w+)(?P<rest>.*)", re.IGNORECASE)
_COMMENT = re.compile(r"#[^\r\n\x85\u2028\u2029]*")
_COUNT = re.compile(r"""\s*:\s*(\d|["']?\$\{|["']\d)""")
_END_OF_ITEM = re.compile(r"\s*($|[,\]}#])")
# The end of a goal that an item's name must follow.
_INCOMPLETE_GOAL = re.compile(
    r"(\d|,|\b(and|or|an?|some|the|of|get|obtain|collect|gather|mine|chop|craft|make|smelt|cook))$",
    re.IGNORECASE,
)
_END_OF_VALUE = (yaml.KeyToken, yaml.BlockEndToken, yaml.FlowEntryToken, yaml.FlowMappingEndToken)
_FLOW_SEPARATORS = (yaml.FlowSequenceStartToken, yaml.FlowMappingStartToken, yaml.FlowEntryToken)


def find_unquoted_tag(text: str, max_depth: int) -> tuple[int, str] | None:
    """Return the line number and name of the first tag in `text` that is lost as a comment, if any.

    A comment counts if it starts with a known tag and stands where a key, a value or a list item would.
    Scanning stops at a syntax error, or at flow collections nested deeper than `max_depth`.
    """
    if not re.search(r"#\w", text):
        return None

    from rocket_agent.rules import TAGS

    previous_tokens: list[yaml.Token] = []  # those that cover at least one character
    offset = line_index = 0
    for token in _scan_tokens(text, max_depth):
        assert token.start_mark
        assert token.end_mark
        for comment in _COMMENT.finditer(text, offset, max(offset, token.start_mark.index)):
            match = _TAG_COMMENT.match(comment[0])
            if match and normalize_id(match["tag"]) in TAGS:
                line_offset = text.count("\n", offset, comment.start())
                if _is_in_data_position(match["rest"], previous_tokens, token, is_trailing=line_offset == 0):
                    return line_index + line_offset + 1, match["tag"]
        if token.end_mark.index >= offset:
            offset, line_index = token.end_mark.index, token.end_mark.line
        if token.end_mark.index > token.start_mark.index:
            previous_tokens = [*previous_tokens[-2:], token]
    return None


def _scan_tokens(text: str, max_depth: int) -> Iterator[yaml.Token]:
    depth = 0
    with suppress(yaml.YAMLError):  # the parser reports it
        for token in yaml.scan(text, yaml.SafeLoader):
            depth += isinstance(token, yaml.FlowSequenceStartToken | yaml.FlowMappingStartToken)
            depth -= isinstance(token, yaml.FlowSequenceEndToken | yaml.FlowMappingEndToken)
            if depth > max_depth:
                return
            yield token


def _is_in_data_position(
    text_after_tag: str, previous_tokens: list[yaml.Token], next_token: yaml.Token, is_trailing: bool
) -> bool:
    if _COUNT.match(text_after_tag):
        return True
    is_whole_item = bool(_END_OF_ITEM.match(text_after_tag))
    is_value_missing = isinstance(next_token, (*_END_OF_VALUE, yaml.StreamEndToken))
    match previous_tokens:
        case [*_, yaml.ValueToken()]:
            closes_collection = text_after_tag.lstrip().startswith((",", "}", "]")) and "}" in text_after_tag
            return closes_collection or (is_value_missing and (is_trailing or is_whole_item))
        case [*_, yaml.BlockEntryToken()]:
            return is_value_missing or isinstance(next_token, yaml.BlockEntryToken)
        case [*_, separator] if isinstance(separator, _FLOW_SEPARATORS):
            return is_whole_item
        case [yaml.ScalarToken(value="goal"), yaml.ValueToken(), yaml.ScalarToken(plain=True) as goal]:
            return is_trailing and bool(_INCOMPLETE_GOAL.search(goal.value))
    return False
