// English NER with a frozen BERT in ELMo's place. It is computed once per sentence, so a CPU will do.
(import 'ner.jsonnet') {
  model_type: 'ncrf_transducer',
  transformer: { model_name: 'google-bert/bert-base-cased', size: 768 },
  fine_tune: false,
  hidden_size: 200,
  optimizer: 'adam',
  epochs: 14,
  batch_size: 32,
  length_noise: 1,
}
