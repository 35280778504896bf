# Follows the 2018 reports of Dell EMC's HPC Innovation Lab. Run it on each configuration, with its
# own --system and one --outdir, and the report sets them side by side.
question: Which machine should we buy, and how should it be configured?
repeats: {smoke: 2, standard: 3}

experiments:
  # By GPU count and against the CPUs: ours everywhere, and the official programs where the site has them.
  - {benchmark: linpack, params: &one-node {nodes: 1, ranks: all, gpus: each}, energy: true}
  - {benchmark: hpl, params: *one-node, energy: true}
  - {benchmark: cg, params: *one-node}
  - {benchmark: hpcg, params: *one-node}

  # Four GPUs in a column, against their square grid above.
  - {benchmark: hpl, params: {device: gpu, nodes: 1, gpus: 4, p: 4}}

  # By node count, in a container and on bare metal.
  - {benchmark: linpack, params: &all-nodes {nodes: sweep, ranks: {smoke: 2, standard: all}, gpus: all}, variants: &both [container, bare-metal]}
  - {benchmark: hpl, params: *all-nodes, variants: *both}

  # Applications. Our md stands in where the site has no LAMMPS for GPUs, and GROMACS where it has
  # no NAMD or AMBER.
  - {benchmark: lammps, params: *one-node}
  - {benchmark: md, params: {<<: *one-node, atoms: {smoke: 4000, standard: 512000, source: [512000, 16384000]}}}
  - {benchmark: gromacs, params: {nodes: 1, threads: all, gpus: each}}
  - {benchmark: namd, params: *one-node}
  - {benchmark: amber, params: *one-node}

  # Independent jobs, one a GPU.
  - {benchmark: amber, params: {device: gpu, copies: sweep}}
  - {benchmark: gromacs, params: {device: gpu, atoms: {smoke: 5184, standard: 92000, full: 1000000}, copies: sweep}}

  # An MPI application in a container and on bare metal. OpenFOAM stands in for LS-DYNA.
  - {benchmark: lsdyna, params: {nodes: sweep, ranks: all}, variants: *both}
  - benchmark: openfoam
    params: {nodes: sweep, ranks: {smoke: 2, standard: all}, cells: {smoke: 8000, standard: 157464, full: 2400000}}
    variants: *both

  # Training, where PyTorch stands in for Caffe, Caffe2, MXNet and TensorFlow. First the best
  # batch of a node's CPUs and of a GPU, then the site's images, if it names a folder.
  - benchmark: training
    params:
      device: cpu
      nodes: 1
      batch: {smoke: [2, 4], standard: [32, 64, 128]}
      threads: {standard: all, full: sweep}
  - {benchmark: training, params: {device: gpu, nodes: 1, gpus: 1, batch: {smoke: 2, standard: [64, 128]}}}
  - benchmark: training
    params: {nodes: 1, gpus: 1, dataset: each, storage: [in-place, shm], prefetch: {smoke: 2, standard: [2, 4, 8]}}

  # By GPU count, by node count, and in a container and on bare metal.
  - benchmark: training
    params:
      device: gpu
      nodes: 1
      gpus: {standard: sweep, source: each}
      precision: {standard: [fp32, fp16], full: [fp32, tf32, fp16, bf16], source: [fp32, fp16]}
  - {benchmark: training, params: {device: gpu, nodes: sweep, gpus: all, precision: [fp32, fp16]}}
  - {benchmark: training, params: {device: cpu, nodes: sweep}}
  - benchmark: training
    params: {device: cpu, nodes: sweep, dataset: each, storage: [in-place, shm], prefetch: {smoke: 2, standard: 8}}
  - {benchmark: training, params: {model: inception3, nodes: 1, gpus: all}, variants: *both}

  - benchmark: p2p

  # The site file declares the DIMMs, which only root can read.
  - benchmark: stream
    params: {device: cpu}

report:
  answer: choice
  follows: the reports of Dell EMC's HPC Innovation Lab (2017 and 2018)
  stand_ins: {linpack: [hpl], cg: [hpcg], md: [lammps], gromacs: [amber, namd], openfoam: [lsdyna], training: [Caffe, MXNet, TensorFlow]}
  chapters:
    - {question: "Which machine suits which work?", sections: [comparison]}
    - {question: "How fast are the solvers, and what do containers cost?", sections: [hpl, linpack, hpcg, cg]}
    - {question: "How do the applications run?", sections: [lammps, md, namd, amber, gromacs, throughput, lsdyna, openfoam]}
    - {question: "How fast does it train?", sections: [training]}
    - {question: "How well are the GPUs connected?", sections: [topology, p2p]}
    - {question: "How should the memory be filled?", sections: [stream]}
    - {question: "What does the power buy?", sections: [energy]}
  sections: [
    introduction, system, topology, method, hpl, linpack, hpcg, cg, lammps, md, namd, amber,
    gromacs, throughput, lsdyna, openfoam, training, p2p, stream, results, energy, comparison, conclusion,
  ]
