"""The LangChain config of a graph that runs on its own, wherever it is invoked."""

from langchain_core.runnables import RunnableConfig, ensure_config


def build_root_config(config: RunnableConfig | None) -> RunnableConfig:
    """Return `config` with the `configurable` values of any calling runnable, for a root graph.

    LangGraph inherits the caller's callbacks, tags and metadata by itself. Given a `thread_id`, it inherits
    no `configurable` value, so an episode in a node of another graph is not that graph's subgraph.
    """
    values = ensure_config()["configurable"] | (config or {}).get("configurable", {})
    user_values = {key: value for key, value in values.items() if not key.startswith(("__", "checkpoint_"))}
    return {**(config or {}), "configurable": {"thread_id": "episode", **user_values}}
