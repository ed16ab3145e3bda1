"""Configuration values and their safe storage."""
