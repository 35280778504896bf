# A site whose python3 has PyTorch and torchvision.
programs:
  training: {path: python3}
  transformer: {path: python3}
