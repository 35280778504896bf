title: Reduction
short_name: reduction
method: >
  One array is spread over the ranks, one a GPU, and each sums its part with CUB. With
  communication, an MPI all-reduce then gives every rank the whole sum. As in SHOC, bandwidth counts
  the input bytes once. The elements are random whole numbers, so the sum must be exact.
devices: [gpu]
parallel: mpi
params:
  precision: {help: of the elements, words: [fp64, fp32], default: [fp64, fp32], together: true}
  communication:
    help: whether the ranks combine their parts
    words: [on, off]
    default: [on, off]
    together: true
    role: switch
    baseline: off
    sides: {on: the run with communication, off: the one without it}
    labels: {on: with communication, off: without communication}
    traits: {communicates: [on], implies_device: []}
  n: {help: elements on each GPU, kind: count, words: [auto], default: auto, role: size}
  scaling:
    help: the array grows with the GPUs
    words: [weak]
    default: weak
    label: "{} scaling"
    traits: {weak: [weak]}
metrics:
  bandwidth: {unit: GB/s, ceiling: memory, intensity: 1} # an addition for each value read
seconds: {smoke: 0.02, standard: 0.25, full: 2}
