"""`rocket-agent bench`: each stage, its peer and a baseline checkout, timed in one run on the same input."""
