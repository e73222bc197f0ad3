"""Starting or joining Ray, placement and job submission."""
