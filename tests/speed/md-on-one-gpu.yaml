# The sizes behind md's target. Each case picks its force kernel, and notes it as threads_an_atom.
experiments:
  - benchmark: md
    params: {device: gpu, gpus: 1, setting: lammps, atoms: [16000, 512000, 16384000]}
    repeats: 2
  - benchmark: md
    params: {device: gpu, gpus: 1, setting: hoomd, atoms: [16000, 512000]}
    repeats: 2
