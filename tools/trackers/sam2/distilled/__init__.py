"""The default model in the voxel world: SAM 2.1 tiny with a distilled image encoder, run by ONNX Runtime.

`rocket_agent.policy.training.tracker` defines the network, trains it and exports it.
"""
