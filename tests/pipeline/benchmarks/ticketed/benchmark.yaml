title: A benchmark that waits for a test's leave
method: It measures nothing, and reports a constant.
devices: [cpu]
parallel: mpi
params:
  desk:
    help: a folder; a launch waits for a ticket there, takes it, and signs the tally as it ends
    kind: text
metrics:
  constant: {unit: steps/s}
