"""Training, scoring and publishing of DMCA models."""
