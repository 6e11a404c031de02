"""Laya decision checkpoints: a ModernBERT encoder with a typed head."""
