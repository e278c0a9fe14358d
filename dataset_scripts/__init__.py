"""The DiaASQ loader and readers for files of comments."""
