(import 'base.libsonnet') { model_type: 'rnn_transducer', model+: { scheduled_sampling: 0.25 } }
