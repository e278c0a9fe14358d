import shutil
from argparse import Namespace

import pytest
import torch

from dmca import InputError
from dmca.cli.loading import load_model


def load(model, device="cpu", dtype="float32"):
    return load_model(Namespace(model=str(model), device=device, dtype=dtype))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_loads_quietly_in_the_precision_asked_for(model_folder, capsys, dtype):
    model, _ = load(model_folder, dtype=dtype)
    assert model.dtype == getattr(torch, dtype)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
@pytest.mark.parametrize("cut", [False, True])
def test_a_damaged_folder_is_refused_in_one_line(model_folder, tmp_path, name, cut):
    file = shutil.copytree(model_folder, tmp_path / "model") / name
    file.write_bytes(file.read_bytes()[:100]) if cut else file.unlink()
    with pytest.raises(InputError, match=r"\Acannot load the model .+\Z"):
        load(file.parent)


@pytest.mark.parametrize("kind", ["absent", "bare encoder"])
def test_what_is_no_model_is_named(encoders, tmp_path, kind):
    with pytest.raises(InputError, match="no such folder" if kind == "absent" else "not a DMCA model"):
        load(tmp_path / "absent" if kind == "absent" else encoders["bert"])


@pytest.mark.parametrize("device", ["gpu", "cuda:99", "meta"])
def test_an_unusable_device_is_named(model_folder, device):
    with pytest.raises(InputError, match=f"cannot use the device {device}"):
        load(model_folder, device=device)
