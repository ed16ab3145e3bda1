"""Runs jobs in supervised worker processes, on this machine or on a Ray cluster."""

from rocket_agent.pool.process import JobContext, JobFailure, Worker
from rocket_agent.pool.schedule import JobGate, Pool

__all__ = ["JobContext", "JobFailure", "JobGate", "Pool", "Worker"]
