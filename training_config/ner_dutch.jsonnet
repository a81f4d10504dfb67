// Dutch NER on CoNLL-2002. fastText stands in for the paper's 64d skip-n-gram vectors, which have no public address.
(import 'tagger.libsonnet') {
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
  batch_size: self.tuned(32, 16),
  epochs: 16,
  learning_rate: 2 * super.learning_rate,
  span_swaps: 0.15,
}
