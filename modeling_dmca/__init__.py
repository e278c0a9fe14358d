"""The model: an encoder under one of the heads."""
