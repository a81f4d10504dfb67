// Add this to a config to make F a fine-tuned transformer alone. Set `transformer` beside it.
{
  local config = self,
  embeddings+: { tokens: null, token_characters: null, token_shapes: null },
  encoder: { type: 'pass_through', input_dim: config.input_size },
  dropout: 0.1,
  // A few hundred sentences need more passes.
  epochs: if 'sentences' in super then std.clamp(std.ceil(12000 / self.sentences), 4, 20) else 4,
  batch_size: 16,
  warmup: 0.1,
  optimizer: 'adam',
  learning_rate: 2e-3,
  length_noise: 0.1,  // a transformer computes on padding
  parameter_groups(rate): [[['token_embedder_transformer'], { lr: rate / 50, weight_decay: 0.01 }]],
}
