// Add this to a config to make F a fine-tuned transformer alone. Set `transformer` beside it.
{
  local config = self,
  embeddings+: { tokens: null, token_characters: null },
  encoder: { type: 'pass_through', input_dim: config.input_size },
  dropout: 0.1,
  epochs: 3,
  global_epochs: 1,
  warmup: 0.1,
  learning_rate: 2e-3,
  parameter_groups(rate): [[['token_embedder_transformer'], { lr: rate / 50, weight_decay: 0.01 }]],
}
