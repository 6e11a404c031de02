"""Filling a tool's arguments from the conversation."""
