"""PyTorch's answers, which every gate compares with."""
