"""Localizers return the pixels of a frame that match a target description."""
