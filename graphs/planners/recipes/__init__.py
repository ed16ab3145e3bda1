"""The `recipes` planner: a backward search over the game's rules."""
