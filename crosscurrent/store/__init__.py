"""The run directory: checkpoints, results and queries."""
