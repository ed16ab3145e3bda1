"""The nodes that interrupt a step to keep the player alive, and the assists that select them."""
