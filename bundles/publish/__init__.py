"""Sending a site to the Hugging Face Hub."""
