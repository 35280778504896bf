question: How well does it train and serve language models?
repeats: {smoke: 2, standard: 3}

experiments:
  # What a job can draw on: arithmetic, memory, and the links within and between the nodes.
  - {benchmark: gemm, params: {device: gpu, precision: [tf32, fp16, bf16, fp8, int8]}, energy: true}
  - {benchmark: gemm, params: {device: gpu, precision: fp8, accumulation: fast}}
  - {benchmark: gemm, params: {device: cpu, precision: fp32}}
  - {benchmark: stream, params: {device: [cpu, gpu]}}
  - benchmark: nccl
    params: {nodes: sweep, gpus: all, operation: [all_reduce, all_gather, reduce_scatter, alltoall]}

  # One model on one GPU to all of a node's, on one node to all, and on one GPU without our kernels.
  - {benchmark: transformer, params: {device: gpu, gpus: sweep, precision: &both [bf16, fp8]}, energy: true}
  - {benchmark: transformer, params: {device: gpu, nodes: sweep, gpus: all}, only_with: several-nodes}
  - {benchmark: transformer, params: {device: gpu, gpus: 1}, variants: [eager]}

  # The models that only several GPUs can hold. One that the machine cannot is skipped.
  - benchmark: transformer
    params: {device: gpu, nodes: all, gpus: all, precision: *both, model: {smoke: 30m, standard: [8b, 70b], full: [8b, 70b, 400b]}}
    energy: true

  # Inference by batch, and with long prompts. A step takes milliseconds, so it is sampled briefly.
  - benchmark: transformer
    params: &serving {device: gpu, gpus: 1, task: inference}
    seconds: &brief {smoke: 0.2, standard: 3, full: 60}
    energy: true
  - benchmark: transformer
    params: {<<: *serving, batch: [1, 8], context: {smoke: 128, standard: 8192}}
    seconds: *brief

  # The same on the CPUs, which is all that a machine without GPUs runs.
  - {benchmark: transformer, params: {device: cpu, nodes: sweep}, seconds: *brief}
  - {benchmark: transformer, params: {device: cpu, task: inference}, seconds: *brief}

  # Each node writes a checkpoint: fp32 weights and two moments, of 1.7b or at full size of 8b.
  - benchmark: storage
    params: {operation: write, scratch: [local, shared], volume: {smoke: 64MiB, standard: 20GB, full: 96GB}, files: {smoke: 2, standard: 8}}
    if_supplied: true

report:
  answer: ai
  stand_ins: {transformer: [MLPerf, any released model]}
  sections: [
    introduction, system, topology, method, transformer, gemm, stream, nccl, storage, results, energy,
    comparison, conclusion,
  ]
