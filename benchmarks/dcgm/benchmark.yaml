title: DCGM's diagnostic
short_name: DCGM
method: >
  The site's own `dcgmi diag` tests all of a node's GPUs, through the host engine that runs there.
  The figure is the number of its tests that failed, those of the software's set-up among them.
devices: [gpu]
parallel: gpus
repeats: 1
params:
  level:
    help: as for dcgmi diag -r; about 10 s, 2 min, 15 min or over an hour
    words: ["1", "2", "3", "4"]
    default: {smoke: "1", standard: "2", full: "3"}
    label: "level {}"
    traits: {implies_device: []}
metrics:
  failures: {unit: count, better: lower, quantity: failed_checks, label: failed tests}
program:
  name: DCGM
  executable: dcgmi
  supplied: true
  format: dcgmi-diag
  passes_or_fails: true
