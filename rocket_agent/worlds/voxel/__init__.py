"""The built-in voxel world, which follows Minecraft's physics and timing constants."""
