"""Chat models of the Llama and Qwen2 architectures, which write a reply a token at a time."""
