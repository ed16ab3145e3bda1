"""Model inference: devices, kernels, downloads and the chat client."""
