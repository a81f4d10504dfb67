// English NER with ELMo beside GloVe and the characters.
local elmo = 'https://allennlp.s3.amazonaws.com/models/elmo/2x4096_512_2048cnn_2xhighway/elmo_2x4096_512_2048cnn_2xhighway';

(import 'conll2003.libsonnet') {
  model_type: 'ncrf_transducer',
  elmo: { options_file: elmo + '_options.json', weight_file: elmo + '_weights.hdf5', size: 1024 },
}
