"""The linker: it finds each opinion, then chooses its target, aspect, sentiment and theme."""
