(import 'base.libsonnet') { potentials: 'log_softmax' }
