"""Stored models: deltas, complete folders, upload, and the shipped names."""
