question: Is this machine healthy?

experiments:
  - benchmark: stream
    params: {device: cpu, threads: sweep}
  - benchmark: stream
    params: {device: cpu, numa: each, nodes: each}
  - benchmark: stream
    params: {device: gpu, nodes: each}

  - benchmark: transfer
    params: {nodes: each}

  - benchmark: gemm
    params: {device: cpu, precision: [fp64, fp32], nodes: each}
  - benchmark: gemm
    params: {device: gpu, precision: [fp64, fp32, tf32, fp16, bf16], nodes: each}

  # The links between a node's GPUs, where it has several.
  - benchmark: p2p
    params: {nodes: each, direction: uni, peer_access: "on"}
    only_with: several-gpus
  - benchmark: nccl
    params: {nodes: each, gpus: all, operation: all_reduce, bytes: {smoke: 4MiB, standard: 4GiB}}
    only_with: several-gpus

  # Every port, with one partner.
  - benchmark: mpi
    params: {device: cpu, nodes: all, pairs: once, operation: bandwidth, bytes: {smoke: 64KiB, standard: 1MiB}}
    repeats: 2
    only_with: several-nodes

  # What the container costs.
  - benchmark: stream
    params: {device: cpu}
    variants: [container, bare-metal]
  - benchmark: stream
    params: {device: gpu, gpu: 0}
    variants: [container, bare-metal]

report:
  answer: health
