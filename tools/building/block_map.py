"""The blocks that block queries have reported around a building site."""

import base64
import json
import zlib
from collections.abc import Mapping
from itertools import product
from typing import Self

from rocket_agent.blueprint import SURVEY_RADIUS
from rocket_agent.game import Cell
from rocket_agent.spatial.block_grid import BlockReader

UNKNOWN = "unknown"  # the block of a cell that no query has covered


class BlockMap:
    """Block ids by cell. `edits` are the hypothetical changes of a plan, and override `blocks`."""

    __slots__ = ("blocks", "edits")

    def __init__(self, blocks: dict[Cell, str], edits: Mapping[Cell, str] | None = None) -> None:
        self.blocks, self.edits = blocks, edits or {}

    def __getitem__(self, cell: Cell) -> str:
        return self.edits.get(cell) or self.blocks.get(cell, UNKNOWN)

    def apply_edits(self, edits: Mapping[Cell, str]) -> "BlockMap":
        """Return a map that shares `blocks` and also has `edits`."""
        return BlockMap(self.blocks, {**self.edits, **edits}) if edits else self

    def record_query(self, centre: Cell, read_blocks: BlockReader) -> dict[Cell, str]:
        """Store the blocks within `SURVEY_RADIUS` of `centre`. Return those that differ from known ones."""
        changes = {}
        xs, ys, zs = (range(value - SURVEY_RADIUS, value + SURVEY_RADIUS + 1) for value in centre)
        for cell, block in read_blocks(product(xs, ys, zs)).items():
            if self.blocks.setdefault(cell, block) != block:
                self.blocks[cell] = changes[cell] = block
        return changes

    def serialize_blocks(self) -> str:
        """Return `blocks` as compressed text, for a checkpoint."""
        cells = sorted(self.blocks)
        columns = [*zip(*cells, strict=True), [self.blocks[cell] for cell in cells]]
        return base64.b64encode(zlib.compress(json.dumps(columns).encode())).decode() if cells else ""

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Return the map for which `serialize_blocks` returned `text`."""
        columns = json.loads(zlib.decompress(base64.b64decode(text))) if text else []
        return cls({(x, y, z): block for x, y, z, block in zip(*columns, strict=True)})
