# Follows the white paper on STAR-CD by CD-adapco, SilverStorm and Scali. OpenFOAM stands in for
# STAR-CD, on meshes of the sizes of its Engine and A-Class cases.
question: Which MPI and fabric should we use?
repeats: {smoke: 2, standard: 3}

variants:
  mpich-tcp: {mpi: mpich, transport: tcp, interface: ethernet}
  openmpi-tcp: {mpi: openmpi, transport: tcp, interface: ethernet}

experiments:
  - benchmark: mpi
    params: {device: cpu, nodes: 2, operation: [latency, bandwidth]}
    variants: [mpich-tcp, mpich, openmpi-tcp, openmpi, site-mpi]

  # Our OpenFOAM is built with MPICH and our LAMMPS with Open MPI; a site's builds add its own MPI.
  - benchmark: openfoam
    params: {nodes: sweep, ranks: {smoke: 2, standard: all}}
    variants: [mpich-tcp, mpich, site-mpi]
    profile: true
  - benchmark: lammps
    params: {device: cpu, nodes: sweep, ranks: {smoke: 2, standard: all}}
    variants: [openmpi-tcp, openmpi, site-mpi]
    profile: true

report:
  answer: fabric
  follows: the white paper on STAR-CD by CD-adapco, SilverStorm and Scali
  stand_ins: {openfoam: [STAR-CD]}
  baseline_variant: mpich-tcp
  sections: [introduction, system, topology, method, mpi, openfoam, lammps, mpi-profile, results, energy, comparison, conclusion]
  titles: {system: Benchmarking environment}
