import 'base.libsonnet'
