"""Dialogues, quads and annotations, and their one JSON codec."""
