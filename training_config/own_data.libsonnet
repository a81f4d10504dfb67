// What `ncrft train` uses: settings for a corpus of a given size, with nothing else known about it.
(import 'tagger.libsonnet') {
  sentences:: error 'set sentences, the size of the training set',
  // A small corpus needs more passes: 64 for 300 sentences, 22 for 14,000 and 9 for 300,000.
  epochs: std.clamp(std.floor(300 / std.pow(self.sentences, 0.27)), 5, 80),
  // Swaps teach new combinations, and add noise. A large corpus has less need of the first.
  span_swaps: if self.sentences < 5000 then 0.3 else 0.15,
  character_filters: self.tuned(60, super.character_filters),
  shape_size: self.tuned(16, 0),
  neighbours: self.tuned({ tags: 0.2, words: 0.15 }, null),
  hidden_size: self.tuned(192, super.hidden_size),  // a multiple of 64 fills the CPU's vector registers
  learning_rate: if self.vectors == null then 3e-3 else 2e-3,
}
