title: NCCL collectives
short_name: NCCL
method: >
  Each collective runs back to back, out of place, on fp32 values with one rank a GPU, and is timed
  by the slowest rank. As in nccl-tests, algorithm bandwidth is the whole array over the time, and
  bus bandwidth is that times 2(n−1)/n for all-reduce, (n−1)/n for all-gather, reduce-scatter and
  all-to-all, and 1 for broadcast and send/receive, on n ranks. Every value that arrives is checked.
devices: [gpu]
parallel: nccl
min_ranks: 2
params:
  operation:
    help: the collective
    words: [all_reduce, all_gather, reduce_scatter, broadcast, alltoall, sendrecv]
    default: [all_reduce, all_gather, reduce_scatter, broadcast, alltoall, sendrecv]
    together: true
    role: pattern
    label: "{}"
    traits: {summary: [all_reduce], all_to_all: [alltoall], send_receive: [sendrecv]}
  bytes:
    help: the size of the whole array; a rank's share is rounded down to 16 bytes
    kind: bytes
    default: {smoke: [64KiB, 4MiB], standard: [64KiB..4GiB x16, 8GiB], full: 4KiB..16GiB x4}
    together: true
    role: message_size
metrics:
  busbw: {unit: GB/s, ceiling: bus, reference: collective, label: bus bandwidth}
  algbw: {unit: GB/s}
  latency: {unit: us, better: lower}
sweep: bytes
seconds: {smoke: 0.02, standard: 0.1, full: 0.5}
name_order: [operation]
