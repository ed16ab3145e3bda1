"""Compilation of tasks to LangGraph graphs."""
