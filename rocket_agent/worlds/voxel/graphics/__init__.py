"""Textures, meshes and the software rasterizer."""
