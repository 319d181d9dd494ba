"""How the sites are doing: verdicts, the summary, status, metrics and the report."""
