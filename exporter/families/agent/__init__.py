"""LocalAgent checkpoints: a byte-level decoder whose heads pick a route, a tool and its arguments."""
