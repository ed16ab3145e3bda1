"""The nodes, state and runtime context of the agent loop."""
