// The paper's model on citations, small enough to train each of its variants over several seeds.
(import '../../training_config/citations.jsonnet') {
  recipe: 'paper',
  hidden_size: 100,
  width:: 128,
  local stage(epochs, hold) = {
    num_epochs: epochs,
    optimizer: { type: 'row_adam', lr: 5e-3 },
    learning_rate_scheduler: { type: 'trapezoid', hold: hold },
    grad_norm: 5,
  },
  // Every variant has 28 epochs and the same rate in each of them.
  only_stage: stage(28, 0.5),
  local_stage: stage(14, 1),
  global_stage: stage(14, 0),
  // These beams have the default margin, which the paper's have not.
  model+: { search: { width: $.width }, objective: { type: 'early_update', width: $.width } },
}
