import pytest
import torch
from torch import nn

from simulee.engine.hardware import survey
from simulee.engine.kernels import pack


@pytest.mark.parametrize("stored", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("scale", [1e-7, 0.05, 1e3])
@pytest.mark.parametrize("rows", [1, 13])
def test_packing_keeps_float32_accuracy_whatever_the_weights(stored, scale, rows):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(96, 80))
    nn.init.normal_(model[0].weight, std=scale)
    nn.init.normal_(model[0].bias, std=scale)
    model.to(stored)
    x = torch.randn(1, rows, 96)
    exact = x.double() @ model[0].weight.double().T + model[0].bias.double()
    with torch.no_grad():
        pack(model, survey("float32"))
        assert (model(x) - exact).abs().max() < 2e-6 * exact.abs().max()


def test_auto_takes_bfloat16_only_where_the_hardware_has_it():
    hardware = survey()
    assert hardware.dtype == ("bfloat16" if hardware.native_bfloat16 else "float32")
