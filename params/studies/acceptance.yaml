# docs/acceptance-week.md explains the layers. The first, inventory, needs no experiment.
question: Should we accept this delivery?
repeats: {smoke: 2, standard: 3, full: 5}
report: {answer: acceptance, criteria: known-good}

experiments:
  # Every node at once. Each GPU works alone, and then all together.
  - {layer: node, benchmark: stream, params: {nodes: each}}
  - {layer: node, benchmark: gemm, params: {device: cpu, nodes: each, precision: fp64}}
  - layer: node
    benchmark: gemm
    params: {device: gpu, nodes: each, precision: [fp64, fp32, tf32, fp16, bf16, fp8, int8]}
  - layer: node
    benchmark: transfer
    params: {nodes: each, direction: [h2d, d2h], memory: pinned, bytes: {smoke: 64MiB, standard: 256MiB}}
  - {layer: node, benchmark: p2p, params: {nodes: each, direction: uni, peer_access: "on"}}
  - layer: node
    benchmark: nccl
    params: {nodes: each, gpus: all, operation: all_reduce, bytes: {smoke: 4MiB, standard: 4GiB}}
  - {layer: node, benchmark: linpack, params: {device: auto, nodes: each}}
  - layer: node
    benchmark: burn
    params: {nodes: each}
    seconds: {smoke: 3, standard: 1min, full: 10min}
    max_repeats: 2
  - {layer: node, benchmark: dcgm, if_supplied: true, max_repeats: 1}
  - {layer: node, benchmark: check, if_supplied: true, max_repeats: 1}

  # Every port, from host and from GPU memory, and then all at once.
  - layer: ports
    benchmark: mpi
    params: {device: [cpu, auto], buffer: device, nodes: all, pairs: few, operation: bandwidth, bytes: {smoke: 64KiB, standard: 1MiB}}
  - layer: ports
    benchmark: mpi
    params: {device: cpu, nodes: all, pairs: bisection, operation: bandwidth, bytes: {smoke: 64KiB, standard: 1MiB}}

  # The whole machine.
  - layer: collectives
    benchmark: mpi
    params: {device: cpu, nodes: all, operation: [allreduce, alltoall], bytes: [8, 64KiB]}
  - layer: collectives  # large enough to compare nodes by, where there is no NCCL
    benchmark: mpi
    params: {device: cpu, nodes: all, operation: allreduce, bytes: {smoke: 64KiB, standard: 4MiB}}
  - layer: collectives
    benchmark: nccl
    params:
      nodes: all
      gpus: all
      operation: [all_reduce, all_gather, reduce_scatter, alltoall]
      bytes: {smoke: 4MiB, standard: 4GiB}
  - layer: collectives
    benchmark: linpack
    params: {device: auto, nodes: all}
    max_repeats: {smoke: 4, standard: 6, full: 8}
  - layer: collectives
    benchmark: transformer
    params: {device: gpu, nodes: all, gpus: all}
    seconds: {smoke: 0.2, standard: 10, full: 1min}

  # Each node's own disk, and the shared folder if the site names one.
  - {layer: storage, benchmark: storage, params: {scratch: [local, shared]}, if_supplied: true, max_repeats: 5}
  - {layer: storage, benchmark: ior, params: {scratch: [local, shared]}, if_supplied: true, max_repeats: 5}
  - {layer: storage, benchmark: mdtest, params: {scratch: [local, shared]}, if_supplied: true, max_repeats: 5}

  # The soak repeats a round of these for 24 hours at --size full, or for the time of --soak.
  # Those that can run here share each round in proportion to their durations.
  - {layer: soak, benchmark: burn, params: {nodes: each, precision: fp16}, duration: 5min}
  - {layer: soak, benchmark: burn, params: {nodes: each, precision: fp64}, duration: 1min}
  - {layer: soak, benchmark: gemm, params: {device: cpu, nodes: each}, duration: 1min}
  - {layer: soak, benchmark: stream, params: {device: cpu, nodes: each}, duration: 30s}
  - layer: soak
    benchmark: nccl
    params: {nodes: all, gpus: all, operation: [all_reduce, alltoall], bytes: {smoke: 4MiB, standard: 1GiB}}
    duration: 2min
  - layer: soak
    benchmark: mpi
    params: {device: cpu, nodes: all, operation: [allreduce, alltoall], bytes: 64KiB}
    duration: 30s
