"""The fitted sensor: its causal step, lab feedback, intervals, status and file format."""
