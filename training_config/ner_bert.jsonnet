// English NER with a fine-tuned BERT.
(import 'conll2003.libsonnet') + (import 'transformer.libsonnet') + {
  model_type: 'ncrf_transducer',
  transformer: { model_name: 'google-bert/bert-base-cased', size: 768 },
}
