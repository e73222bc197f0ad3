"""The round that the actors play, with its commit, recovery, staging and prediction."""
