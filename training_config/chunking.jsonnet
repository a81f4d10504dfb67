// Chunking on CoNLL-2000, which has no dev file: 1,000 training sentences are held out.
// The paper's recipe takes SENNA's vectors, which `ncrft download senna` makes.
(import 'tagger.libsonnet') {
  model_type: 'ncrf_transducer',
  corpus: 'conll2000',
  train: self.folder + 'train.txt',
  hold_out: 1000,
  test: self.folder + 'test.txt',
  vectors: if self.recipe == 'paper' then self.data_root + '/vectors/senna.50d.txt' else self.glove,
  word_size: if self.recipe == 'paper' then 50 else 100,
  num_layers: 2,
  paper_optimizer: 'adam',
  // Chosen on dev.
  hidden_size: if self.recipe == 'paper' then 200 else 160,
  batch_size: if self.recipe == 'paper' then 16 else 32,
  dropout: if self.recipe == 'paper' then 0.5 else 0.4,
  epochs: 22,
  learning_rate: 2 * super.learning_rate,
}
