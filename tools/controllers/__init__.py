"""Scripted keyboard and mouse controllers."""
