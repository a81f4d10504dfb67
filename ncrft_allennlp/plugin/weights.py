"""Loading a file of tensors that may come from a stranger."""

import pickle
import zipfile
from types import ModuleType
from typing import Any

import torch
from overrides import overrides

from ncrft_allennlp.errors import UserError

_torch_load = torch.load
_ALLOWED = {
    ("collections", "OrderedDict"),
    ("torch._utils", "_rebuild_tensor_v2"),
    ("torch._utils", "_rebuild_parameter"),
}


class _TensorUnpickler(pickle.Unpickler):
    @overrides(check_signature=False)
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"{module}.{name} is not allowed")
        return super().find_class(module, name)


def _tensors_only() -> dict[str, Any]:
    """The options for `torch.load`. Before 2.6 its `weights_only` is missing or can be got around."""
    if torch.__version__ >= "2.6":
        return {"weights_only": True}
    restricted: Any = ModuleType("pickle")
    restricted.Unpickler = _TensorUnpickler
    return {"pickle_module": restricted}


def load_weights(path: Any) -> dict[str, torch.Tensor]:
    try:
        with zipfile.ZipFile(path) as file:
            if any(name.endswith("constants.pkl") for name in file.namelist()):
                raise pickle.UnpicklingError("it is a TorchScript program")
        return _torch_load(path, map_location="cpu", **_tensors_only())
    except (pickle.UnpicklingError, zipfile.BadZipFile) as error:
        raise UserError("its weights are not a file of plain tensors, so they were refused") from error
