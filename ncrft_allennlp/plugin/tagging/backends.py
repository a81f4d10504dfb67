"""The two halves of any model that we tag with: F, and a transducer layer to decode its scores."""

import torch
from allennlp.models import Model
from allennlp_models.tagging.models.crf_tagger import CrfTagger

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.data.labels import label_set
from ncrft_allennlp.plugin.models.transcription import Transcription, stateful_modules
from ncrft_allennlp.plugin.models.transducers import NcrfTransducer
from ncrft_allennlp.transducer import Beam, LabelSet, Transducer


def halves(model: Model) -> tuple[Transcription, Transducer]:
    if isinstance(model, NcrfTransducer):
        return model.transcription, model.transducer
    if isinstance(model, CrfTagger):
        return _chain_halves(model)
    raise UserError(f"cannot tag with a {type(model).__name__}; give a transducer or a crf_tagger")


def label_indices(model: CrfTagger, labels: LabelSet) -> list[int]:
    """Where the labels that may be output are among a `crf_tagger`'s scores."""
    return [model.vocab.get_token_index(name, model.label_namespace) for name in labels.names]


def _chain_halves(model: CrfTagger) -> tuple[Transcription, Transducer]:
    """A chain CRF is a transducer with no history, so it gets confidences and constraints too."""
    labels = label_set(model.vocab, model.label_namespace, iob1=model.label_encoding == "IOB1")
    crf, project = model.crf, model.tag_projection_layer._module
    used = label_indices(model, labels)
    layer = Transducer(labels, history="none", beam=Beam(max(len(used), 512), 20.0)).requires_grad_(False)
    layer.scorer.chain[:-1, :-1] = crf.transitions.detach()[used][:, used]
    if crf.include_start_end_transitions:
        layer.scorer.chain[-1, :-1] = crf.start_transitions.detach()[used]
        layer.scorer.chain[:-1, -1] = crf.end_transitions.detach()[used]

    def projection(states: torch.Tensor) -> torch.Tensor:
        return project(states)[:, used]

    modules = model.text_field_embedder, model.encoder, model._feedforward, projection
    return Transcription(*modules, stateful_modules(model)), layer.eval()
