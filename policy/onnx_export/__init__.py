"""One tick of the policy network as an ONNX graph, built from its tensors when a checkpoint is loaded.

`torch.onnx.export` would take many seconds for each load, and would import torch. These modules mirror
the torch networks, and tests compare the two.
"""
