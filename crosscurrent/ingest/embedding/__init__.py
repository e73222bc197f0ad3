"""Sentence embeddings. The libraries of the `embeddings` extra are imported only when a model is loaded."""

import os

from crosscurrent.ingest.embedding.embedder import Embedder, model_name

# ONNX Runtime reports to Microsoft unless it finds this when it is imported, which `bert` does later.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = ["Embedder", "model_name"]
