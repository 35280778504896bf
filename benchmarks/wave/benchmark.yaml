title: Seismic waves (Shakedown's own code)
short_name: seismic waves code
method: >
  Shakedown's own code uses SPECFEM3D's method, and its figure is not a SPECFEM3D result. Elastic
  waves cross a periodic box of distorted hexahedra in fp32, with 5³ Gauss–Lobatto–Legendre points
  in each, stored metrics and moduli, an indirect numbering and explicit Newmark steps. Only the
  time loop is timed, with its halos. Bandwidth counts the 9,328 bytes an element that a step must
  move: 48 for each of its 125 nodes (nine metric terms, two moduli and an index), and 52 for each
  of its 64 points (displacement and momentum read and written, and the mass). At the end, every
  point must agree with an analytic P wave and S wave.
devices: [cpu, gpu]
parallel: mpi
params:
  elements:
    help: on each rank under weak scaling, and on all the ranks together under strong
    kind: count
    default: {smoke: 1000, standard: 20480, full: 163840, source: 20480}
    role: dataset_size
    label: "{} elements"
  steps:
    help: time steps in one run
    kind: count
    default: {smoke: 20, standard: 200, full: 1000, source: 1000}
    role: length
    quantity: steps
    label: "{} steps"
  scaling:
    help: whether the mesh grows with the ranks, or is divided among them
    words: [weak, strong]
    default: weak
    label: "{} scaling"
    traits: {weak: [weak], strong: [strong]}
  precision: {help: of all the data and arithmetic, words: [fp32], default: fp32}
  halo:
    help: what carries the shared points between ranks; mpi by default, and nccl is for GPUs
    words: [mpi, nccl]
    role: switch
    baseline: mpi
    implied: mpi
    sides: {nccl: NCCL, mpi: MPI}
    labels: {mpi: MPI halos, nccl: NCCL halos}
    traits: {nccl: [nccl]}
metrics:
  rate: {unit: steps/s}
  # An element moves 2,332 values. Each of its 125 nodes takes 274 operations: 81 for the slopes,
  # 106 for the stress and the fluxes, and 87 for their divergence.
  bandwidth: {unit: GB/s, ceiling: memory, intensity: 14.7}
  elapsed: {unit: s, better: lower}
headline: rate
seconds: {smoke: 0.05, standard: 2, full: 10}
step: a whole run in the seismic waves code
