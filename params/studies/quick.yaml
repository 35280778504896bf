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

  # What the container costs.
  - benchmark: stream
    params: {device: cpu}
    variants: [container, bare-metal]
  - benchmark: stream
    params: {device: gpu, gpu: 0}
    variants: [container, bare-metal]
