# Follows Pak Lui's talk on HOOMD-blue and GPUDirect RDMA (Mellanox, GTC 2015). Our md stands in for
# HOOMD-blue, in its settings, unless the site has a build of that with MPI.
question: Does GPU communication scale?
repeats: {smoke: 2, standard: 3}

variants:
  staged-tcp: {cuda_aware: false, transport: tcp, interface: ethernet}

experiments:
  # The fabric itself, from host memory.
  - benchmark: mpi
    params: {device: cpu, nodes: 2, operation: [latency, bandwidth, bibandwidth]}
  - benchmark: mpi
    params: {device: cpu, nodes: 2, ranks: {smoke: 2, standard: all}, operation: message_rate, bytes: 8}

  # From GPU to GPU between two nodes: by the route, and by the socket that the data crosses.
  - benchmark: mpi
    params: {device: gpu, nodes: 2, buffer: device}
    variants: [gpudirect-off, gpudirect-on, gdrcopy-on, gdrcopy-off]
  - benchmark: mpi
    params: {device: gpu, nodes: [1, 2], operation: bandwidth, buffer: device, socket: [near, far]}

  # One GPU a node, from few particles for each to many.
  - benchmark: md
    params:
      device: gpu
      setting: hoomd
      atoms: &particles {smoke: 16000, standard: [16000, 512000], source: [16000, 64000, 128000, 256000, 512000]}
      nodes: sweep
    variants: [host-staged, gpudirect-off, gpudirect-on, gpudirect-to-32k, staged-tcp]
    profile: true
  - benchmark: hoomd
    params: {device: gpu, particles: *particles, nodes: sweep}
    variants: [default, gpudirect-off, gpudirect-on]

  # Every GPU, over one adapter or two, by the site's MPI, and through NCCL.
  - benchmark: md
    params: &every-gpu {device: gpu, setting: hoomd, atoms: {smoke: 16000, standard: 512000}, nodes: sweep, gpus: all}
    variants: [default, one-rail, two-rails, site-mpi]
  - benchmark: md
    params: {<<: *every-gpu, halo: nccl}

  # The same on the CPUs, which also gives a cluster without GPUs its figures.
  - benchmark: md
    params: {device: cpu, setting: hoomd, atoms: {smoke: 16000, standard: 512000}, nodes: sweep, ranks: {smoke: 2, standard: all}}
    variants: [default, tcp]
    profile: true
  - benchmark: hoomd
    params: {device: cpu, particles: {smoke: 1000, standard: 16000}, nodes: sweep}

report:
  answer: scaling
  follows: Pak Lui's study of HOOMD-blue and GPUDirect RDMA (Mellanox, 2015)
  stand_ins: {md: [hoomd], mpi: [the OSU benchmarks]}
  baseline_variant: gpudirect-off
  sections: [introduction, system, topology, method, mpi, md, hoomd, mpi-profile, results, energy, comparison, conclusion]
  titles: {system: Test cluster configuration}
