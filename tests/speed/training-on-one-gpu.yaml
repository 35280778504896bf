# The case behind training's target, beside PyTorch without its compiler.
# With a site's own PyTorch, add --site tests/speed/own-pytorch.yaml.
experiments:
  - benchmark: training
    params: {device: gpu, gpus: 1, model: resnet50, precision: fp16, batch: 256}
    variants: [default, eager]
    repeats: 2
    seconds: 5
