// Add this to a config for a more accurate and slower F. It was chosen on the dev sets of English NER and chunking.
{
  character_filters: self.tuned(76, super.character_filters),
  shape_size: self.tuned(16, 0),
  word_dropout: self.tuned(0.02, 0),
  num_layers: self.tuned(2, 1),
  hidden_size: self.tuned(160, super.hidden_size),
  dropout: self.tuned(0.4, super.dropout),
  neighbours: self.tuned({ tags: 0.2, words: 0.15 }, null),
  batch_size: self.tuned(32, 16),
  learning_rate: if self.optimizer == 'adam' then 3e-3 else super.learning_rate,
  vectors_rate: self.tuned(0.2, 1),
}
