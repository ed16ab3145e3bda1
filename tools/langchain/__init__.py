"""Recipe look-up, localizing, tracking and crafting as typed LangChain tools.

`rocket_agent.create_tools` gives the whole agent. A model's errors, such as a misspelt item or a tick with no
frame, are returned to it as an error message. A `ServiceError` is not the model's error, and is raised.
"""

from rocket_agent.tools.langchain.base import split_image_message
from rocket_agent.tools.langchain.crafting import craft_tool, equip_tool, smelt_tool
from rocket_agent.tools.langchain.perception import locate_tool, track_tool
from rocket_agent.tools.langchain.recipes import recipe_tool

__all__ = [
    "craft_tool",
    "equip_tool",
    "locate_tool",
    "recipe_tool",
    "smelt_tool",
    "split_image_message",
    "track_tool",
]
