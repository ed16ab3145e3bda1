"""Domain knowledge that the rules table lacks: uses that yield items, and uses that transform targets."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from rocket_agent.config.schema import ResourceName, StrictModel
from rocket_agent.config.yaml_loader import read_yaml
from rocket_agent.errors import InputError, make_unknown_name_error
from rocket_agent.rules import BLOCKS, ITEMS, MOBS

_BUILT_IN_FILE = Path(__file__).with_name("know_how.yaml")
_TARGETS = {*BLOCKS, *MOBS}


def _create_name_validator(kind: str, names: Collection[str]) -> AfterValidator:
    def validate_name(name: str) -> str:
        if name not in names:
            raise make_unknown_name_error(kind, name, names)
        return name

    return AfterValidator(validate_name)


Item = Annotated[ResourceName, _create_name_validator("item", ITEMS)]


class Use(StrictModel):
    """Using `hold` on `target` yields the item `gives`, with a mean count of `average`."""

    target: ResourceName
    hold: Item | None = None
    gives: Item
    average: float = Field(1, ge=0.001, le=64)


class Preparation(StrictModel):
    """Using `hold` on `target` transforms it into another block or mob."""

    target: Annotated[ResourceName, _create_name_validator("block or mob", _TARGETS)]
    hold: Item
    called: str | None = None  # the result's description for the localizer; by default, its name
    once: bool = False  # whether one interaction consumes the result
    wait: int = Field(0, ge=0, le=1200)  # ticks until the transformation is complete
    take_back: bool = False  # whether to refill the bucket afterward


class DomainKnowledge(BaseModel, extra="forbid"):
    """The schema of a know-how file."""

    version: Literal[1] = 1
    uses: list[Use] = []
    preparations: dict[ResourceName, Preparation] = {}  # by the name of the result


def load_domain_knowledge(extra_path: Path | str | None = None) -> DomainKnowledge:
    """Return the built-in entries, extended by those of the YAML file `extra_path`.

    Raises:
        InputError: The file is unreadable or invalid. The message gives the line.
    """
    knowledge = DomainKnowledge()
    for file in map(read_yaml, filter(None, (_BUILT_IN_FILE, extra_path))):
        added = file.validate_model(DomainKnowledge)
        knowledge.uses += added.uses
        knowledge.preparations |= added.preparations
        for index, use in enumerate(added.uses):
            if use.target not in (targets := {*_TARGETS, *knowledge.preparations}):
                error = make_unknown_name_error("block, mob or preparation", use.target, targets)
                raise InputError(file.format_error(("uses", index, "target"), str(error)))
    return knowledge
