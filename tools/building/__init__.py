"""The scripted controller that builds a blueprint, from block queries and the player's pose."""
