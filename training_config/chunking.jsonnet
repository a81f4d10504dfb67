// Chunking on CoNLL-2000, which has no dev file: 1,000 training sentences are held out.
// The paper's recipe takes SENNA's vectors, which `ncrft download senna` makes.
(import 'tagger.libsonnet') + (import 'deep.libsonnet') + {
  model_type: 'ncrf_transducer',
  corpus: 'conll2000',
  train: self.folder + 'train.txt',
  hold_out: 1000,
  test: self.folder + 'test.txt',
  vectors: self.tuned(self.glove, self.data_root + '/vectors/senna.50d.txt'),
  word_size: self.tuned(100, 50),
  num_layers: 2,
  paper_optimizer: 'adam',
  // Chosen on dev.
  character_filters: self.tuned(108, 30),
  epochs: 24,
  learning_rate: 4 / 3 * super.learning_rate,
  vectors_rate: self.tuned(0.3, 1),
}
