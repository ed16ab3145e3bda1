"""Recordings in the format of OpenAI's contractor data, and their training labels."""
