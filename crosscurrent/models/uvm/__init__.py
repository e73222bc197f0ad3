"""TF-IDF, k-means, then agglomeration by the union vector method (Yang et al.)."""
