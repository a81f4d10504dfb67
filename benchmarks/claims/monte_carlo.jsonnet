(import 'base.libsonnet') { model+: { objective: { type: 'monte_carlo' } } }
