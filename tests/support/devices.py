import pytest
import torch

_CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))

parametrize_devices = pytest.mark.parametrize("device", ["cpu", _CUDA])
