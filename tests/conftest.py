import pytest

from tests import support


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The run folder of a small model of the given type, trained once on the demo corpus."""
    root = tmp_path_factory.mktemp("trained")

    def folder(model_type="ncrf_transducer"):
        if not (root / model_type).exists():
            support.train(root / model_type, support.config(model_type=model_type))
        return root / model_type

    return folder
