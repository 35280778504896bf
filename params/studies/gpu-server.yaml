# Follows CSCS's evaluation of the HP ProLiant SL270s Gen8 (Schoenemeyer, Harake and Peter, 2013).
question: How good is this multi-GPU server?
repeats: {smoke: 2, standard: 3, full: 5}

experiments:
  - benchmark: p2p
  - benchmark: nccl
    params: {nodes: 1, gpus: all}

  # Each GPU alone over the sizes, then more and more of them at once.
  - benchmark: transfer
    params: {memory: pinned}
  - benchmark: transfer
    params: {memory: pinned, bytes: {smoke: 64MiB, standard: 256MiB}, copies: sweep}

  - benchmark: stream
    params: {device: [cpu, gpu]}

  - benchmark: nbody
    params: {gpus: {standard: sweep, source: each}}
  - benchmark: montecarlo
    params: {gpus: {standard: sweep, source: each}}

  # Seismic waves: ours everywhere, and SPECFEM3D where the site has it.
  - benchmark: wave
    params: {device: gpu, gpus: sweep, scaling: [weak, strong]}
  - benchmark: wave
    params: {device: cpu, socket: near, threads: all}
  - benchmark: wave
    params: {device: cpu, scaling: strong, ranks: {standard: all, full: sweep}}
  - benchmark: specfem3d
    params: {nodes: 1, ranks: all, gpus: sweep}

  - benchmark: reduce
    params: {gpus: sweep}
  - benchmark: scan
    params: {gpus: sweep}

  # Throughput: an independent job on every GPU or core, against one alone. SHOC's largest MD
  # problem has 73,728 atoms.
  - benchmark: md
    params: {device: gpu, atoms: {smoke: 4000, standard: 512000, source: 73728}, copies: [1, all]}
    energy: true
  - benchmark: md
    params: {device: cpu, atoms: {smoke: 4000, standard: 32000, source: 73728}, copies: [1, all]}
  - benchmark: gemm
    params: {device: gpu, precision: fp64, copies: [1, all]}

  - benchmark: burn
    params: {copies: all}
    energy: true

report:
  answer: server
  follows: CSCS's evaluation of the HP ProLiant SL270s (2013)
  stand_ins: {wave: [specfem3d], reduce: [SHOC], scan: [SHOC], md: [SHOC], burn: [gpu-burn], nbody: [the CUDA samples], montecarlo: [the CUDA samples]}
  sections: [
    introduction, system, method, topology, p2p, nccl, transfer, stream, nbody, montecarlo,
    wave, specfem3d, reduce, scan, md, gemm, throughput, results, burn, energy, comparison, conclusion,
  ]
  titles: {system: Server description}
