// What the English NER configs share: CoNLL-2003 and GloVe.
(import 'tagger.libsonnet') {
  corpus: 'conll2003',
  train: self.folder + 'eng.train',
  dev: self.folder + 'eng.testa',
  test: self.folder + 'eng.testb',
  missing_file_hint: 'Put eng.train, eng.testa and eng.testb of CoNLL-2003 in data/conll2003/ ' +
                     '(`ncrft download conll2003` says how to obtain them), ' +
                     'or override train_data_path and validation_data_path.',
  vectors: self.glove,
  potentials: self.tuned('raw', 'log_softmax'),
  // These suit a frozen network beside GloVe.
  batch_size: self.tuned(32, 16),
  epochs: 14,
  word_dropout: 0,
}
