// What `ncrft train` uses: settings for a corpus of a given size, with nothing else known about it.
(import 'tagger.libsonnet') {
  sentences:: error 'set sentences, the size of the training set',
  // A small corpus needs more passes, and a large one fewer: 100 for 1,000 sentences, 28 for 14,000.
  local passes = std.clamp(std.floor(3300 / std.sqrt(self.sentences)), 5, 100),
  global_epochs: std.ceil(passes / 7),
  epochs: passes - self.global_epochs,
}
