"""Sentence embeddings. The libraries of the `embeddings` extra are imported only when a model is loaded."""

from crosscurrent.ingest.embedding.embedder import Embedder, model_name

__all__ = ["Embedder", "model_name"]
