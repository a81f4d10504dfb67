// Parts of speech. The default corpus is UD English EWT, in CoNLL-U.
// For the paper's Penn Treebank, as columns of token and tag, set corpus to 'ptb'.
(import 'tagger.libsonnet') {
  model_type: 'ncrf_transducer',
  corpus: if self.recipe == 'paper' then 'ptb' else 'ud_ewt',
  local file(part) = self.folder + (if self.corpus == 'ptb' then '%s.txt' else 'en_ewt-ud-%s.conllu') % part,
  train: file('train'),
  dev: file('dev'),
  test: file('test'),
  spans: false,
  vectors: self.glove,
  epochs: 14,
  batch_size: self.tuned(32, 16),
  learning_rate: 2 * super.learning_rate,
}
