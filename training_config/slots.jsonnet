// Slots in voice commands (SNIPS), with the settings that `ncrft train` would choose.
(import 'own_data.libsonnet') {
  model_type: 'ncrf_transducer',
  corpus: 'snips',
  train: self.folder + 'train.txt',
  dev: self.folder + 'dev.txt',
  test: self.folder + 'test.txt',
  sentences: 13084,
}
