"""Episode execution: the lifecycle, checkpoints and snapshots."""
