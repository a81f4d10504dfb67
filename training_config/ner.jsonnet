// English NER on CoNLL-2003, with GloVe.
(import 'tagger.libsonnet') {
  model_type: 'ncrf_transducer',
  corpus: 'conll2003',
  train: self.folder + 'eng.train',
  dev: self.folder + 'eng.testa',
  test: self.folder + 'eng.testb',
  missing_file_hint: 'Put eng.train, eng.testa and eng.testb of CoNLL-2003 in data/conll2003/ ' +
                     '(`ncrft download conll2003` says how to obtain them), ' +
                     'or override train_data_path and validation_data_path.',
  vectors: self.glove,
  potentials: if self.recipe == 'paper' then 'log_softmax' else 'raw',
  // Chosen on dev.
  hidden_size: if self.recipe == 'paper' then 200 else 256,
  optimizer: 'sgd',
  batch_size: if self.recipe == 'paper' then 16 else 32,
  learning_rate: if self.optimizer == 'sgd' then 0.055 else super.learning_rate,
  epochs: 40,
  span_swaps: 0.15,
  word_dropout: 0,
  length_noise: 10,
}
