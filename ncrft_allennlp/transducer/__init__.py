"""The transducer as a plain torch layer: tensors in, tensors out, and no AllenNLP."""

from ncrft_allennlp.transducer.labels import LabelSet
from ncrft_allennlp.transducer.layer import Transducer
from ncrft_allennlp.transducer.options import Beam
from ncrft_allennlp.transducer.results import Decoded

__all__ = ["Beam", "Decoded", "LabelSet", "Transducer"]
