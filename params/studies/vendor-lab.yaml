# Follows the 2018 reports of Dell EMC's HPC Innovation Lab. Run it on each configuration, with its
# own --system and one --outdir, and the report sets them side by side.
question: How do HPL, HPCG, applications, memory and containers do across configurations?
repeats: {smoke: 2, standard: 3}

experiments:
  # By GPU count and against the CPUs: ours everywhere, and the official programs where the site has them.
  - {benchmark: linpack, params: &one-node {nodes: 1, ranks: all, gpus: each}, energy: true}
  - {benchmark: hpl, params: *one-node, energy: true}
  - {benchmark: cg, params: *one-node}
  - {benchmark: hpcg, params: *one-node}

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

  - benchmark: p2p

  # The site file declares the DIMMs, which only root can read.
  - benchmark: stream
    params: {device: cpu}

report:
  sections: [
    introduction, system, topology, method, hpl, linpack, hpcg, cg, lammps, md, namd, amber,
    gromacs, throughput, lsdyna, openfoam, p2p, stream, results, energy, comparison, conclusion,
  ]
