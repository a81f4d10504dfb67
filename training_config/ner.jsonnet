// English NER on CoNLL-2003, with GloVe.
(import 'conll2003.libsonnet') + (import 'deep.libsonnet') + {
  model_type: 'ncrf_transducer',
  // Chosen on dev.
  epochs: 26,
  span_swaps: 0.15,
  length_noise: 10,
  adversarial: self.tuned(0.06, 0),
  dropout: self.tuned(0.3, super.dropout),
}
