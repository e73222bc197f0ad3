"""Measurements of quality, speed and endurance. Each module runs as `python -m benchmarks.NAME`."""
