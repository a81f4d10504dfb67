(import 'base.libsonnet') { width: 2 }
