"""A standard LangChain agent that plays with rocket-agent's tools.

python examples/langchain_agent.py openai:gpt-4o
"""

import sys

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel

from rocket_agent import Agent, Condition, Result, Task, create_tools

TASK = Task(success=Condition(has={"wooden_pickaxe": 1}), max_ticks=3000)


def run_episode(model: str | BaseChatModel, stack: str = "local") -> Result:
    """Let `model` attempt `TASK` with the tools of `stack`, and return the episode's result."""
    with Agent(stack) as agent, agent.episode(TASK, seed=7) as episode:
        request = "You are playing Minecraft. Get a wooden pickaxe."
        player = create_agent(model, create_tools(episode.context))
        player.invoke({"messages": [{"role": "user", "content": request}]})
    return episode.result  # judged from the world's state, not from the model's reply


if __name__ == "__main__":
    result = run_episode(sys.argv[1])
    print(result.outcome, result.inventory)
