# Several machines and no scheduler. Ranks are started with mpirun.
#   bin/shakedown run --study cluster --site params/sites/host-list.yaml
# The checkout, --outdir and SHAKEDOWN_CACHE must have the same paths on every host.
# The values are examples: copy the file, and put in your own.

system: test-rack

# The first is probed for the plan, and compiles. `--skip node:NAME` leaves one out.
hosts: [node1, node2, node3, node4]

# How this machine and the hosts reach each other. It must not ask for a password.
remote_shell: [ssh, -o, BatchMode=yes]

mpi:
  ethernet: eth0 # for the variant tcp, where a host has several interfaces

# Given to every launch. Here, to keep MPI off an interface that does not reach the other hosts.
env:
  OMPI_MCA_btl_tcp_if_include: eth0
