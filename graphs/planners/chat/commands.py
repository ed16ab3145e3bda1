"""The syntax of the `commands` reply format. A command's template gives its grammar, parser and prompt."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from pydantic import BaseModel, Field

from rocket_agent.graphs.planners.chat.replies import MAX_STEPS
from rocket_agent.graphs.planners.chat.schemas import Schema, build_schema
from rocket_agent.graphs.planners.validation import PlanValidationError

COMPASS_DIRECTIONS = ("south", "west", "north", "east")  # clockwise from yaw 0
RELATIVE_DIRECTIONS = ("forward", "right", "back", "left")  # clockwise from the heading
_NO_COMMAND = "none"  # for a quote that asks for no action
_MAX_COMMAND_LENGTH = 200  # characters
_MAX_GENERATED_COMMANDS = 12  # ends a reply that repeats itself


class Syntax(NamedTuple):
    """A command that gives a step of `kind`. In `template`, a slot is upper case and `[...]` is optional."""

    kind: str
    template: str
    synonyms: tuple[str, ...] = ()  # of its verb


# By verb. The parser tries them in this order.
SYNTAXES = {
    syntax.template.split()[0].partition("[")[0]: syntax
    for syntax in (
        Syntax("obtain", "get COUNT ITEM"),
        Syntax("interact", "mine COUNT TARGET[ with HELD]", ("break", "chop")),
        Syntax("interact", "kill COUNT TARGET[ with HELD][ for ITEM]", ("hunt",)),
        Syntax("interact", "use ITEM on[ COUNT] TARGET"),
        Syntax("interact", "open TARGET"),
        Syntax("craft", "craft COUNT ITEM[ at TABLE]", ("make",)),
        Syntax("smelt", "smelt[ AMOUNT] ITEM[ at FURNACE][ with HELD]", ("cook",)),
        Syntax("go_to", "go to TARGET", ("walk", "return")),
        Syntax("go_to", "walk OFFSET", ("go",)),
        Syntax("explore", "find TARGET"),
        Syntax("remember", "remember NAME"),
        Syntax("store", "store AMOUNT ITEM in TARGET", ("put",)),
        Syntax("place", "put COUNT ITEM[ on TARGET][ at OFFSET]", ("place",)),
        Syntax("take", "take AMOUNT ITEM from TARGET"),
        Syntax("equip", "equip ITEM"),
        Syntax("eat", "eat ITEM"),
        Syntax("drop", "drop AMOUNT ITEM"),
        Syntax("build", "build ITEM SIZE at OFFSET[ toward DIRECTION]"),
    )
}

_NUMBER, _IDENTIFIER = "[1-9][0-9]{0,3}", "[a-z_]{2,40}"
_DIRECTION = f"({'|'.join(COMPASS_DIRECTIONS + RELATIVE_DIRECTIONS)})"
_DIMENSION = f"{_NUMBER} (long|wide|high)"
_QUOTE = "[a-zA-Z0-9_ ,.:;!?'-]{1,200}"
_VALUE_PATTERNS = {
    "COUNT": _NUMBER,
    "AMOUNT": f"({_NUMBER}|all)",
    "SIZE": f"{_DIMENSION}( {_DIMENSION}){{0,2}}",
    "DIRECTION": _DIRECTION,
    "OFFSET": f"{_NUMBER} {_DIRECTION}( {_NUMBER} {_DIRECTION})?",
}
# A server generates names with these patterns. The parser accepts any words.
_NAME_PATTERNS = {
    **dict.fromkeys(("ITEM", "HELD", "NAME"), _IDENTIFIER),
    "TARGET": f"{_IDENTIFIER}( on the (left|right))?",
    "TABLE": "crafting_table",
    "FURNACE": "furnace",
}
_PARSER_PATTERNS = {
    slot: f"(?P<{slot.lower()}>{pattern})"
    for slot, pattern in (_VALUE_PATTERNS | dict.fromkeys(_NAME_PATTERNS, "[a-z#][a-z0-9_: ]*?")).items()
}


class CommandReply(BaseModel):
    """Each of `steps` is "QUOTE => COMMAND". A small model omits less if it quotes each part of the goal."""

    steps: list[str] = Field(max_length=MAX_STEPS)

    @property
    def commands(self) -> list[str]:
        """The commands in lower case, without the quotes, which are optional."""
        commands = (entry.rpartition("=>")[2].strip(". ").lower() for entry in self.steps)
        return [command for command in commands if command != _NO_COMMAND]


class Command(NamedTuple):
    """`verb` is a key of `SYNTAXES`, and `arguments` has each filled slot's text by its lower-case name."""

    verb: str
    arguments: dict[str, str]

    def __str__(self) -> str:
        text = re.sub(
            "[A-Z]+", lambda slot: self.arguments.get(slot[0].lower()) or "?", SYNTAXES[self.verb].template
        )
        return re.sub(r"\[[a-z ]*\?\]| \?|[\[\]]", "", text)

    def replace_arguments(self, **arguments: str) -> "Command":
        """Return a copy in which `arguments` override the slots of their names."""
        return Command(self.verb, self.arguments | arguments)


def list_verbs(withheld_kinds: Collection[str]) -> list[str]:
    """Return the verbs of the commands whose kind of step is not in `withheld_kinds`."""
    return [verb for verb, syntax in SYNTAXES.items() if syntax.kind not in withheld_kinds]


def describe_commands(verbs: Iterable[str]) -> str:
    """Return the template of each of `verbs`, one per line."""
    return "\n".join(SYNTAXES[verb].template.replace("[ ", " [") for verb in verbs)


def build_command_schema(verbs: Iterable[str], held_items: Collection[str]) -> Schema:
    """Return the schema of a `CommandReply` that has only `verbs`, and only `held_items` after "with"."""
    slot_patterns = _VALUE_PATTERNS | _NAME_PATTERNS | {"HELD": f"({'|'.join(sorted(held_items))})"}
    patterns = [
        _build_pattern(
            verb, SYNTAXES[verb].template.replace("" if held_items else "[ with HELD]", ""), slot_patterns
        )
        for verb in verbs
    ]
    schema = build_schema(CommandReply)
    schema["properties"]["steps"] |= {
        "items": {"type": "string", "pattern": f"^{_QUOTE} => ({'|'.join([*patterns, _NO_COMMAND])})$"},
        "minItems": 1,
        "maxItems": _MAX_GENERATED_COMMANDS,
    }
    return schema


def parse_command(text: str, verbs: Collection[str]) -> Command:
    """Parse the lower-case `text`. It may have articles and names of several words, and may omit a count.

    Raises:
        PlanValidationError: `text` matches the template of none of `verbs`.
    """
    if len(text) > _MAX_COMMAND_LENGTH:
        raise PlanValidationError(f"a command has at most {_MAX_COMMAND_LENGTH} characters.")
    first_word, *words = text.split() or [""]
    candidates = [verb for verb in verbs if first_word in (verb, *SYNTAXES[verb].synonyms)]
    for verb in candidates:
        template = re.sub(r"(?<!\[) (COUNT|AMOUNT)", r"[ \1]", SYNTAXES[verb].template)
        has_unit_count = template.startswith(f"{verb}[") and words[:1] in (["a"], ["an"])
        tokens = [
            first_word,
            *["1"] * has_unit_count,
            *(word for word in words if word not in ("the", "a", "an")),
        ]
        if match := re.fullmatch(_build_pattern(verb, template, _PARSER_PATTERNS), " ".join(tokens)):
            return Command(verb, {slot: value for slot, value in match.groupdict().items() if value})
    if candidates:
        forms = " or ".join(f"`{describe_commands([verb])}`" for verb in candidates)
        raise PlanValidationError(f"its form must be {forms}.")
    raise PlanValidationError(f"a command starts with one of: {', '.join(verbs)}.")


def _build_pattern(verb: str, template: str, slot_patterns: Mapping[str, str]) -> str:
    arguments = template.removeprefix(verb).replace("[", "(").replace("]", ")?")
    verb_pattern = "|".join((verb, *SYNTAXES[verb].synonyms))
    return f"({verb_pattern})" + re.sub("[A-Z]+", lambda slot: slot_patterns[slot[0]], arguments)
