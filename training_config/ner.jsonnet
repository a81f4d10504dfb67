// English NER on CoNLL-2003, with GloVe.
(import 'tagger.libsonnet') {
  model_type: 'ncrf_transducer',
  corpus: 'conll2003',
  train: self.folder + 'eng.train',
  dev: self.folder + 'eng.testa',
  test: self.folder + 'eng.testb',
  reader: {
    missing_file_hint: 'Put eng.train, eng.testa and eng.testb of CoNLL-2003 in data/conll2003/, ' +
                       'or override train_data_path and validation_data_path. ' +
                       '`ncrft download conll2003` says how to obtain them.',
  },
  vectors: 'https://allennlp.s3.amazonaws.com/datasets/glove/glove.6B.100d.txt.gz',
  potentials: 'log_softmax',
}
