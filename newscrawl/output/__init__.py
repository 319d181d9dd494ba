"""What people and their tools get: exports, verdicts, summaries, the report and metrics."""
