// Dutch NER on CoNLL-2002. fastText stands in for the paper's 64d skip-n-gram vectors, which have no public address.
(import 'tagger.libsonnet') + (import 'deep.libsonnet') + {
  model_type: 'ncrf_transducer',
  corpus: 'conll2002',
  train: self.folder + 'ned.train',
  dev: self.folder + 'ned.testa',
  test: self.folder + 'ned.testb',
  reader: { encoding: 'latin-1' },
  vectors: 'https://dl.fbaipublicfiles.com/fasttext/vectors-crawl/cc.nl.300.vec.gz',
  word_size: 300,
  potentials: self.tuned('raw', 'log_softmax'),
  paper_optimizer: 'adam',
  // Chosen on dev, with no vectors.
  epochs: 10,
  span_swaps: 0.15,
  length_noise: 10,
  adversarial: self.tuned(0.06, 0),
  dropout: self.tuned(0.3, super.dropout),
}
