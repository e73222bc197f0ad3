"""LDA with a background path, for the subtopics of documents that share a subject (Li et al., 2017)."""
