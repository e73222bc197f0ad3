"""The web view and the HTML report."""
