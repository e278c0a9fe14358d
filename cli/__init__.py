"""The `dmca` command, its output writers and the HTML report."""
