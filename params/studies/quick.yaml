question: Is this machine healthy?

# Launches differ more than their samples do, so these sample briefly and keep the five launches.
experiments:
  - benchmark: stream
    params: {device: cpu, threads: sweep}
    seconds: &on_cpus {smoke: 0.02, standard: 0.08, full: 2}
  - benchmark: stream
    params: {device: cpu, numa: each, nodes: each}
    seconds: *on_cpus
  - benchmark: stream
    params: {device: gpu, nodes: each}
    seconds: &on_gpus {smoke: 0.02, standard: 0.05, full: 2}

  - benchmark: transfer
    params: {nodes: each}
    seconds: {smoke: 0.02, standard: 0.04, full: 0.5}

  - benchmark: gemm
    params: {device: cpu, precision: [fp64, fp32], nodes: each}
    seconds: &a_product {smoke: 0.05, standard: 0.45, full: 10}
  - benchmark: gemm
    params: {device: gpu, precision: [fp64, fp32, tf32, fp16, bf16], nodes: each}
    seconds: *a_product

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
    seconds: *on_cpus
    variants: [container, bare-metal]
  - benchmark: stream
    params: {device: gpu, gpu: 0}
    seconds: *on_gpus
    variants: [container, bare-metal]

report:
  answer: health
