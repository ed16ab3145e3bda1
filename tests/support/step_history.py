"""Builds a planner's history from the display text of steps, with the parser for stored runs of format 1."""

from rocket_agent.graphs.runtime.migrations import parse_completed_step, parse_failure


def parse_history(done=(), failures=(), **other_fields):
    """Return keyword arguments for `Situation`."""
    completed_steps, step_failures = map(parse_completed_step, done), map(parse_failure, failures)
    return {"completed_steps": list(completed_steps), "step_failures": list(step_failures), **other_fields}
