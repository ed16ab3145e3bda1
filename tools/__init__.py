"""Localizers, trackers, scripted controllers and LangChain tools."""
