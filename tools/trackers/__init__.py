"""Trackers convert a prompt into a mask and propagate it through later frames."""
