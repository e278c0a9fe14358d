"""The paper's head: tags, DHA and SHA."""
