// English NER with a frozen BERT in ELMo's place. It is computed once per sentence, so a CPU will do.
(import 'conll2003.libsonnet') {
  model_type: 'ncrf_transducer',
  transformer: { model_name: 'google-bert/bert-base-cased', size: 768 },
  fine_tune: false,
}
