# An example for the quick study on H100 SXM nodes. The limits are a starting point: take yours
# from the contract.
title: Acceptance of H100 nodes

clauses:
  - name: GPU memory bandwidth
    benchmark: stream
    metric: triad
    params: {device: gpu, variant: default}
    min: 85% of ceiling

  - name: Double precision
    benchmark: gemm
    metric: rate
    params: {device: gpu, precision: fp64}
    min: 50 TFLOP/s

  - name: Half precision
    benchmark: gemm
    metric: rate
    params: {device: gpu, precision: [fp16, bf16]}
    min: 550 TFLOP/s

  - name: Host link
    benchmark: transfer
    metric: bandwidth
    params: {direction: [h2d, d2h], memory: pinned, bytes: 256MiB}
    min: 50
    unit: GB/s
    note: A Gen5 link with half of its lanes gives under 32 GB/s.

  - name: NVLink between every pair
    benchmark: p2p
    metric: bandwidth
    params: {direction: uni, peer_access: "on"}
    min: 335 GB/s

  - name: All-reduce within a node
    benchmark: nccl
    metric: busbw
    params: {nodes: each, operation: all_reduce, bytes: ">= 4GiB"}
    min: 450 GB/s
    note: Without reduction in the NVSwitch, eight GPUs give about 365 GB/s.

  - name: No slow GPU
    benchmark: gemm
    metric: rate
    params: {device: gpu, precision: fp64}
    max: 5% spread between GPUs
    min_devices: 8 # the GPUs that were ordered
