(import 'base.libsonnet') { width: 8 }
