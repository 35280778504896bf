# The language model on one GPU, to set beside plain_transformer.py.
experiments:
  - {benchmark: transformer, params: {device: gpu, precision: [bf16, fp8]}, seconds: 3, repeats: 2, energy: true}
  - {benchmark: transformer, params: {device: gpu, task: inference, batch: [1, 64]}, seconds: 2.5, repeats: 1, energy: true}
  # Two ranks on that GPU test the code, and not the speed.
  - {benchmark: transformer, params: {device: gpu, gpus: 2, model: 2m}, seconds: 0.2, repeats: 1, oversubscribe: true}
