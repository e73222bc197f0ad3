"""What a run and an estimator show in a notebook: a summary, and plots."""
