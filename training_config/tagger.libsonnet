// The library behind every config. A config adds an object to it that sets some of the hidden fields:
//
//   (import 'ner.jsonnet') { model_type: 'crf_tagger', vectors: 'my/glove.txt.gz' }
//
// docs/configs.md describes them all.
{
  local config = self,

  model_type:: 'ncrf_transducer',  // or 'rnn_transducer' or 'crf_tagger'
  recipe:: 'default',  // or 'paper'
  tuned(ours, papers):: if paper then papers else ours,  // a value that the paper's recipe does not take
  seed:: 1,

  // Data
  corpus:: null,  // a name that `ncrft download` knows
  data_root:: 'data',
  folder:: self.data_root + '/' + self.corpus + '/',
  train:: error 'set train',
  dev:: error 'set dev or hold_out',
  hold_out:: null,  // this many training sentences serve as dev
  test:: null,  // for `ncrft compare`; training never reads it
  missing_file_hint::
    if self.corpus == null then ''
    else 'Run `ncrft download %s` here, or override train_data_path and validation_data_path.' % self.corpus,
  reader:: {},  // options of tagged_corpus
  spans:: true,  // false for plain tags such as parts of speech; only crf_tagger needs to be told

  // Embeddings. Each has an indexer, an embedder and a size; null leaves it out.
  glove:: 'https://allennlp.s3.amazonaws.com/datasets/glove/glove.6B.100d.txt.gz',
  vectors:: null,
  word_size:: 100,
  word_dropout:: self.tuned(0.05, 0),
  character_filters:: 30,
  shape_size:: 0,
  elmo:: null,  // { options_file: ..., weight_file: ..., size: ... }
  transformer:: null,  // { model_name: ..., size: ... }
  fine_tune:: true,  // false keeps the transformer frozen, and computes it once per sentence
  embeddings:: {
    elmo: if config.elmo != null then {
      indexer: { type: 'elmo_characters' },
      embedder: {
        type: 'frozen_elmo',
        options_file: config.elmo.options_file,
        weight_file: config.elmo.weight_file,
        dropout: 0,  // F drops its inputs
      },
      size: config.elmo.size,
    },
    transformer: if config.transformer != null then {
      indexer: { type: 'bundled_transformer', model_name: config.transformer.model_name },
      embedder: {
        type: if config.fine_tune then 'bundled_transformer' else 'frozen_transformer',
        model_name: config.transformer.model_name,
      },
      size: config.transformer.size,
    },
    tokens: {
      indexer: { type: 'words' },
      embedder: {
        type: 'word_embedding',
        embedding_dim: config.word_size,
        pretrained_file: config.vectors,
        word_dropout: config.word_dropout,
      },
      size: config.word_size,
    },
    token_characters: {
      indexer: { type: 'word_characters' },
      embedder: { type: 'character_cnn', embedding_dim: 30, num_filters: config.character_filters },
      size: config.character_filters,
    },
    token_shapes: if config.shape_size > 0 then {
      indexer: { type: 'word_shapes' },
      embedder: { type: 'word_embedding', embedding_dim: config.shape_size, vocab_namespace: 'token_shapes', sparse: false },
      size: config.shape_size,
    },
  },

  // F and G
  hidden_size:: 200,
  num_layers:: 1,
  dropout:: 0.5,
  neighbours:: null,  // { tags: ..., words: ... }, the weights of F's side task
  encoder:: {
    type: 'transcription_lstm',
    input_size: config.input_size,
    hidden_size: config.hidden_size,
    num_layers: config.num_layers,
    dropout: config.dropout,
  },
  history:: if paper || self.model_type == 'rnn_transducer' then 'tokens' else 'spans',
  potentials:: 'raw',

  // Training
  batch_size:: 16,
  length_noise:: self.tuned(1, 10),  // 0 sorts batches by length, and 10 mixes lengths freely
  span_swaps:: 0,  // the share of spans that each epoch replaces with others of their type
  adversarial:: 0,  // above 0, each batch is read again with its embeddings pushed this far towards errors
  epochs:: 28,
  local_epochs:: std.ceil(self.epochs / 14),  // of those, to pretrain the RNN transducer
  warmup:: 0,  // the share of steps over which the learning rate rises
  optimizer:: 'adam',  // or 'sgd'
  learning_rate:: if self.optimizer == 'sgd' then 0.03 else 2e-3,
  vectors_rate:: 1,  // the share of the rate at which pretrained word vectors move
  parameter_groups(rate)::
    if self.vectors_rate != 1 && self.vectors != null then [[['token_embedder_tokens.weight'], { lr: rate * config.vectors_rate }]],
  paper_optimizer:: 'sgd',  // or 'adam'
  base_archive:: null,  // a model to go on from

  local paper = self.recipe == 'paper',
  local chain = self.model_type == 'crf_tagger',
  local used = { [name]: config.embeddings[name] for name in std.objectFields(config.embeddings) if config.embeddings[name] != null },
  input_size:: std.foldl(function(sum, name) sum + used[name].size, std.objectFields(used), 0),

  // crf_tagger sums its loss over the batch, where the transducers average it. Adam does not mind.
  local loss_scale = if chain then self.batch_size else 1,
  local sgd(rate) = std.prune({
    type: 'row_sgd',
    lr: rate / loss_scale,
    momentum: 0.9,
    nesterov: true,
    parameter_groups: config.parameter_groups(rate / loss_scale),
  }),
  local paper_sgd(rate) = { optimizer: sgd(rate), learning_rate_scheduler: { type: 'inverse_time', decay: 0.05 } },
  local adam(rate) = { type: 'row_adam', lr: rate, parameter_groups: config.parameter_groups(rate) },
  local stage(epochs, schedule) = {
    num_epochs: epochs,
    optimizer: (if config.optimizer == 'sgd' then sgd else adam)(config.learning_rate),
    learning_rate_scheduler: { type: 'trapezoid' } + schedule,
    grad_norm: 5 * loss_scale,
  },
  local paper_stage =
    { num_epochs: 200, patience: 20 } + if self.paper_optimizer == 'sgd' then paper_sgd(0.01) else { optimizer: adam(1e-3) },
  // The NCRF transducer has two stages. The other models have one, with the epochs of both.
  only_stage:: if paper then paper_stage else stage(self.epochs, { warmup: config.warmup }),
  local_stage::
    if paper then paper_stage
    else stage(self.local_epochs, { warmup: config.warmup * config.epochs / std.max(config.local_epochs, 1), hold: 1 }),
  global_stage::
    if paper then paper_sgd(5e-3) { num_epochs: 50, patience: 10 } else stage(self.epochs - self.local_epochs, {}),

  assert std.member(['adam', 'sgd'], self.optimizer) : "optimizer must be 'adam' or 'sgd'",
  assert self.vectors_rate >= 0 : 'vectors_rate cannot be negative',
  assert std.member(['default', 'paper'], self.recipe) : "recipe must be 'default' or 'paper'",

  random_seed: self.seed,
  numpy_seed: self.seed,
  pytorch_seed: self.seed,
  local part(name) = { path: config.train, hold_out: config.hold_out, part: name },
  train_data_path: if self.hold_out == null then self.train else part('train'),
  validation_data_path: if self.hold_out == null then self.dev else part('dev'),
  dataset_reader: config.reader {
    type: 'tagged_corpus',
    missing_file_hint: config.missing_file_hint,
    token_indexers: std.mapWithKey(function(_, embedding) embedding.indexer, used),
  },
  datasets_for_vocab_creation: ['train'],
  vocabulary: { type: 'tagging', unseen_labels: chain, base_archive: config.base_archive },
  // Swaps make new sentences, on which a frozen network would have to run again in every epoch.
  local swaps = self.span_swaps != 0 && self.spans && !paper && self.elmo == null && self.transformer == null,
  data_loader: {
    type: 'sentences',
    batch_size: config.batch_size,
    shuffle: true,
    length_noise: config.length_noise,
    [if swaps then 'span_swaps']: config.span_swaps,
  },
  validation_data_loader: { type: 'sentences', batch_size: 256, max_tokens: 2048 },
  model: {
    type: config.model_type,
    text_field_embedder: {
      type: 'joined',
      token_embedders: std.mapWithKey(function(_, embedding) embedding.embedder, used),
    },
    encoder:
      if config.neighbours == null || ({ type: null } + config.encoder).type != 'transcription_lstm' then config.encoder
      else { neighbours: config.neighbours } + config.encoder,
    dropout: config.dropout,
  } + if chain then {
    label_encoding: if config.spans then 'BIOUL',
  } else {
    prediction_network: { type: 'prediction_lstm', input_size: 10, hidden_size: 50 },
    history: config.history,
    potentials: config.potentials,
    [if paper then 'search']: { width: 512, margin: null },
    [if paper then 'objective']: { type: 'early_update', width: 128, margin: null },
  },
  trainer: {
    type: 'staged',
    base_archive: config.base_archive,
    [if config.adversarial != 0 then 'adversarial']: config.adversarial,
    stages:
      if config.model_type == 'ncrf_transducer' then
        [config.local_stage { normalization: 'local' }, config.global_stage { normalization: 'global' }]
      else [config.only_stage],
  },
  include_in_archive: ['pretrained'],
}
