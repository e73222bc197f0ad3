"""What the models that fit a whole corpus at once have in common: `lda`, `blda` and `rhdp`."""
