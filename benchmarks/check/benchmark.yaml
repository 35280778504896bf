title: The site's checks
short_name: the site's check
method: Each is a command in the site file, which runs on every node and fails by its exit status.
devices: [cpu]
repeats: 1
params:
  check:
    help: a name under `checks` in the site file
    kind: text
    default: each
    label: "{}"
    traits: {site_check: [], implies_device: []}
metrics:
  failures: {unit: count, better: lower, quantity: failed_checks}
program:
  passes_or_fails: true
