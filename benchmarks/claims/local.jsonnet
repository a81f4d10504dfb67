(import 'base.libsonnet') { model_type: 'rnn_transducer' }
