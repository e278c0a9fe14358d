"""The quad scorer: mentions, candidates and scores."""
