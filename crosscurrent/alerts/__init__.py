"""Alerts on new stories, bursts and watches: found in committed results, written down, and then sent."""
