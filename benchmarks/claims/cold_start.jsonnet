(import 'base.libsonnet') { trainer+: { stages: [$.only_stage { normalization: 'global' }] } }
