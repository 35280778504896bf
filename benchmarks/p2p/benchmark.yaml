title: Peer-to-peer copies
method: >
  cudaMemcpyPeerAsync copies random data between every pair of GPUs, with peer access on and off;
  without it the driver stages the data through the host. One-way copies are pushed by their source.
  Two-way copies run at once and count both directions. Latency is the time of an 8-byte copy,
  measured on the GPU over 64 that were queued in advance. Every word that arrives is checked.
devices: [gpu]
parallel: gpus
min_ranks: 2
params:
  direction: {help: one way or both, words: [uni, bi], default: [uni, bi], together: true}
  peer_access: {help: direct or through the host, words: [on, off], default: [on, off], together: true}
  bytes: {help: the size of one copy, kind: bytes, default: {smoke: 16MiB, standard: 256MiB}}
  src: {help: the source GPU, kind: index, words: [each], default: each, together: true}
  dst: {help: the destination GPU, kind: index, words: [each], default: each, together: true}
metrics:
  bandwidth: {unit: GB/s, ceiling: peer}
  latency: {unit: us, better: lower}
seconds: {smoke: 0.01, standard: 0.05, full: 0.5}
