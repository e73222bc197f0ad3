"""A hierarchy of topics whose subtopics are shared between parents (after Wan et al., 2024)."""
