"""Stories: single events, followed in time across all sources."""
