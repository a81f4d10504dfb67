// Fields of citations (AnyStyle), with the settings that `ncrft train` would choose.
(import 'own_data.libsonnet') {
  model_type: 'ncrf_transducer',
  corpus: 'anystyle',
  train: self.folder + 'train.txt',
  dev: self.folder + 'dev.txt',
  test: self.folder + 'test.txt',
  sentences: 1013,
}
