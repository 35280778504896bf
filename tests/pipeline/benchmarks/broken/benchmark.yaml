title: A benchmark that does not compile
method: None.
devices: [cpu]
metrics:
  rate: {unit: steps/s}
