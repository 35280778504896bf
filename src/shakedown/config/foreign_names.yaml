# What the names in an imported file are taken to mean where no benchmark.yaml declares them.
# Runs that were stored before benchmarks declared roles are read in the same way.

# In any benchmark, these names mean what they do in one of ours.
params_like:
  gemm: [n]
  hpl: [nb, p, q]
  hpcg: [nx, ny, nz, duration]
  nbody: [bodies]
  lammps: [atoms, steps]
  hoomd: [particles]
  openfoam: [cells]
  wave: [elements, halo]
  lsdyna: [end_time]
  training: [model, pixels, batch, prefetch, storage]
  transfer: [bytes, memory]
  mpi: [buffer, pairs]
  p2p: [peer_access]
  reduce: [communication]
metrics_like:
  nccl: [busbw]
  burn: [first_minute_rate, sustained_rate, errors]
  cg: [setup]

params:
  array_mb: {role: size}
  size_class: {role: size}
  seconds: {role: length}
  stage: {role: length}
  engine: {traits: {below_peak: [sm]}} # a copy by a kernel says nothing of the copy engines
  program_version: {role: tuning, label: "version {}"}
  gpu_model: {label: "{}"}
  operation: {label: "{}", traits: {own_panel: []}}
  test: {label: "{}", traits: {own_panel: []}}
  direction:
    labels: {h2d: host to device, d2h: device to host, d2d: within the device, uni: one way, bi: both ways}
    traits: {host_link: [h2d, d2h], on_device: [d2d], both_ways: [bi], implies_device: [], own_panel: []}
name_order: [model, dataset, test, operation, device, precision, memory, direction, variant]

# Of a case's metrics, summaries quote the first of these that it has.
headlines: [triad, rate, busbw, bandwidth, message_rate, latency, elapsed]
# A metric with one of these words is lower-is-better, even as a rate.
faults: [error, err, loss, lost, drop, dropped, failure, failed, fault, retransmit, retransmission,
  retry, retries, timeout, miss, mismatch, stall, discard, overhead, jitter]
# Where the unit does not decide. With a word of neither list, or of both, a metric has no direction.
gains: [rate, speed, speedup, throughput, bandwidth, performance, score, accuracy, fom]
costs: [time, runtime, walltime, elapsed, duration, latency, delay, cost, price, temperature, energy,
  power, residual, perplexity]
# A table's column with one of these words describes a node or a GPU, even where it varies.
of_hosts: [rack, serial, sn, asset, chassis, uuid, note, comment, remark, description, date,
  timestamp, datetime, started, job, jobid, log, temp, temperature, power, clock]
gpu_columns: [gpu_id, gpu_index, gpu_idx, gpu_number, device_id, device_index]

# What other programs' logs add to our benchmarks, and the benchmarks that only logs have.
benchmarks:
  stream:
    params:
      mode: {traits: {part_of_node: []}} # HPC Challenge's rates are one rank's
  nccl:
    params:
      bytes_of: {label: "sizes for each {}"} # OSU's all-gather and all-to-all
    metrics:
      <<: &tails
        latency_p50: {unit: us, better: lower, label: median latency}
        latency_p90: {unit: us, better: lower, label: 90th percentile of latency}
        latency_p99: &p99 {unit: us, better: lower, label: 99th percentile of latency}
      average_busbw: {unit: GB/s}
  mpi:
    params:
      library: {label: "over {}"}
      groups: {label: "{} groups"}
      direction: {labels: {bi: both ways}, traits: {both_ways: [bi]}}
    metrics: *tails
  rdma:
    like: mpi
    title: RDMA communication
    short_name: RDMA
    params:
      verb: {label: "{}"}
      adapter: {label: "{}"}
      ports: {label: "{} ports"}
      queue_pairs: {label: "{} queue pairs"}
      connection: {label: "{}"}
      side: {label: "{}'s side"}
    metrics:
      latency_p99: *p99
      latency_p999: {unit: us, better: lower, label: 99.9th percentile of latency}
  storage:
    title: Storage
    params:
      operation: {label: "{}", traits: {own_panel: [], disk: []}}
      block: {label: "blocks of {} B"}
      depth: {label: "queue depth {}"}
      volume: {label: "{} in all"}
      files: {role: dataset_size, label: "{} files"}
      file_bytes: {label: "files of {} B"}
      api: {label: "{}"}
      layout: {label: "{}"}
      folder: {label: "in {}"}
      disk: {label: "on {}"}
      job: {label: "job {}"}
      mix: {label: "within {}"}
      direct: {labels: {on: direct I/O}}
      collective: {labels: {on: collective I/O}}
    metrics:
      bandwidth: {unit: GB/s}
      iops: {unit: operations/s, label: IOPS}
      rate: {unit: operations/s}
      tree_rate: {unit: operations/s, informational: true}
      latency: {unit: us, better: lower}
      latency_p99: *p99
  nvbandwidth:
    metrics: # sums over copies that ran one after another
      bandwidth_sum: {unit: GB/s, informational: true}
      latency_sum: {unit: us, better: lower, informational: true}
  linpack: {title: Linpack}
  cg: {title: CG}
  md: {title: MD}
  wave: {title: Seismic waves}
  hpl-mxp: {title: HPL-MxP, short_name: HPL-MxP}
  shoc: {title: SHOC, short_name: SHOC}
