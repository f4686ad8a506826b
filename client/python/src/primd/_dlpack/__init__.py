"""Other libraries' CUDA tensors as operands, and resident arrays as their tensors."""
