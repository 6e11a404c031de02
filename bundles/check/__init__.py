"""Driving the real page in headless Chromium."""
