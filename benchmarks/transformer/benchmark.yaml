title: Shakedown's language model
short_name: Shakedown's transformer
method: >
  Shakedown's own Llama-shaped decoder runs in PyTorch on random weights and tokens; its results are
  not MLPerf's, nor those of any released model. Training takes whole AdamW steps, sharded over the
  ranks by FSDP, with fp32 master weights. It counts 6 operations a multiplied weight and token, and
  causal attention as half the square. In FP8, attention and the last product stay in bf16. A small
  decoder trained on all ranks must agree with one rank's in fp32, and the loss must halve on a
  repeated batch. In inference each rank has a whole copy, reads its prompts, and then decodes with a
  cache, which is checked against a full forward pass. Its bandwidth counts the weights and the cache
  once a step.
devices: [cpu, gpu]
parallel: nccl
repeats: {smoke: 2, standard: 3}
seconds: {smoke: 0.2, standard: 5, full: 60, source: 30}
params:
  task:
    help: what is done with the decoder
    words: [training, inference]
    default: training
    label: "{}"
    traits: {below_peak: []}
    metrics:
      training: [rate, flops, optimizer, communication, rank_lag]
      inference: [rate, bandwidth, first_token]
  model:
    help: "its weights, in millions or billions; auto suits one device, up to 1.7b for training and 8b for inference"
    words: [auto, 2m, 30m, 400m, 1.7b, 8b, 30b, 70b, 400b]
    default: {smoke: 2m, standard: auto}
    label: "{} weights"
    # As wide as 8b, so its products are larger than those of usual models of its size.
    labels: {1.7b: 1.7b weights in 6 wide layers}
  precision:
    help: "auto is bf16 on a GPU that has it, and else fp32; fp8 is for training"
    words: [auto, fp32, bf16, fp8]
    default: auto
    role: switch
    baseline: bf16
    together: true
  batch:
    help: "sequences in a step; auto suits the device, and for inference is several batches"
    kind: count
    words: [auto]
    default: auto
    role: size
    label: "batch {}"
    together: true
  context:
    help: "tokens in a sequence or prompt; unless given 4096 for training, 1024 for inference, and fewer below 400m"
    kind: count
    role: dataset_size
    label: "context {}"
    together: true
  scaling:
    help: "whether the batch is each rank's, or is shared among them"
    words: [weak, strong]
    default: weak
    label: "{} scaling"
    traits: {weak: [weak], strong: [strong]}
  shards:
    help: "ranks that share one copy in training; unless given all, or beyond 64 ranks some whole nodes"
    kind: count
    role: tuning
  mode:
    help: "PyTorch's own operations, or our Triton kernels; unless given, fused on a GPU that can compile"
    words: [eager, fused]
metrics:
  rate: {unit: tokens/s}
  flops: {unit: GFLOP/s, ceiling: arithmetic, label: model arithmetic}
  bandwidth: {unit: GB/s, ceiling: memory}
  first_token: {unit: s, better: lower, label: time to the first token}
  optimizer: {unit: "%", better: lower, informational: true, quantity: optimizer_share, label: time in the optimizer}
  communication: {unit: "%", better: lower, informational: true, quantity: communication_share, label: time in communication}
  rank_lag: {unit: "%", better: lower, informational: true, quantity: rank_lag, label: lag of the slowest rank}
sweep: batch
topics: [job_share]
step: one step of training, or one token of each sequence
program:
  name: Shakedown's transformer
  executable: python3
  locks:
    - {name: training, devices: [cpu], mpi: openmpi}
    - {name: training-cuda, devices: [gpu], mpi: openmpi, oldest_gpu: 7.0}
  format: shakedown
name_order: [task, model]
