"""tabship's own WebGPU kernels. This folder lowers a graph to a plan, which the library's `engines/kernels/` runs."""
