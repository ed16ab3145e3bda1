"""Camera geometry, the block grid, ray casting and spatial memory."""
