"""Evaluate an agent on suites of tasks over many seeds, then store, score and compare the results."""

from rocket_agent.evals.analysis.episodes import load_results
from rocket_agent.evals.comparison import Comparison, compare_evals
from rocket_agent.evals.reports import write_report
from rocket_agent.evals.runner import Evaluation
from rocket_agent.evals.scores import Scores, compute_scores
from rocket_agent.evals.store import EvalStore
from rocket_agent.evals.suite import Suite, load_suite

__all__ = [
    "Comparison",
    "EvalStore",
    "Evaluation",
    "Scores",
    "Suite",
    "compare_evals",
    "compute_scores",
    "load_results",
    "load_suite",
    "write_report",
]
