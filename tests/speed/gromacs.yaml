question: How fast is GROMACS on this GPU?
repeats: 3

experiments:
  - {benchmark: gromacs, params: {device: gpu, gpus: 1}, energy: true}
