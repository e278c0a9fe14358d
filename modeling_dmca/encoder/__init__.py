"""The encoder's attention layouts, kernels and precisions."""
