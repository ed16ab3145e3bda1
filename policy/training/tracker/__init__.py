"""The recipe of the distilled tracker: `rocket-agent train tracker`."""
