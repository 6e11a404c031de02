"""LoRA adapters, which are merged into their base before anything else reads them."""
