"""World implementations: the voxel world and real Minecraft."""
