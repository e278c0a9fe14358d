"""From quads to an analyst's answers: product names, tables and the report."""
