# What parts are designed to have, and what healthy ones deliver. docs/known-good.md has the keys.
#
# `healthy` is the least and the most that sustained runs gave. A datasheet, a search for the best
# shape and products of constant data are never among them. A wider `margin` is for what differs
# more among sound machines: products at the power limit, NCCL's releases, and hosts.
# A source is a GitHub repository, with its commit and file, unless it is a path in this project.

# No smaller case is judged. A result that states no size is taken to be large enough.
least_sizes:
  gpu:
    triad: {size: 2^25, array_mb: 256}
    matrix_product: {size: 4096}
    host_link: {message_size: 16MiB}
    peer: {message_size: 64MiB}
    sparse_solve: {local_x: 256, local_y: 256, local_z: 256}
    dense_solve: {block_size: 512}
  cpu:
    matrix_product: {size: 2048}
    network: {message_size: 1MiB}

known_good:
  - name: V100 SXM
    models: [Tesla V100-SXM2-16GB, Tesla V100-SXM2-32GB]
    design:
      <<: &v100 {multiprocessors: 80, memory_gb: 16, memory_gbs: 900, ecc: true, pcie_generation: 3}
      power_w: 300
      tflops: {fp64: 7.8, fp32: 15.7, fp16: 125}
      nvlinks: 6
      nvlink_board: cube
      source: &specs-and-links gmasse/gpu-specs@578a5d7 specs.md; stas00/ml-engineering@744d01e network/README.md
    speeds:
      - &v100-triad
        reference: triad
        healthy: [788, 844]
        unit: GB/s
        source: RRZE-HPC/gpu-benches@1038c5d gpu-stream/v100.txt; UoB-HPC/performance-portability@c855363 benchmarking/2020/babelstream

  - name: V100 PCIe
    models: [Tesla V100-PCIE-16GB, Tesla V100-PCIE-32GB]
    design:
      <<: *v100
      power_w: 250
      tflops: {fp64: 7.1, fp32: 14.1, fp16: 112}
      source: &specs gmasse/gpu-specs@578a5d7 specs.md
    speeds: [*v100-triad]

  - name: T4
    design:
      multiprocessors: 40
      memory_gbs: 300
      power_w: 70
      pcie_generation: 3
      pcie_width: 8 # of its 16 lanes, servers often wire only half
      source: gmasse/gpu-specs@578a5d7 specs.md; influxdata/telegraf@b272631 plugins/inputs/nvidia_smi/testdata/tesla-t4.xml

  - name: A100 SXM 80GB
    design: &a100-sxm
      <<: &a100
        multiprocessors: 108
        clock_mhz: 1410
        ecc: true
        tflops: {fp64: 19.5, fp32: 19.5, tf32: 156, fp16: 312, bf16: 312}
        pcie_generation: 4
        nvlinks: 12
        source: *specs-and-links
      memory_gb: 80
      memory_gbs: 2039
      power_w: 400
      nvlink_board: switch-or-mesh
    speeds:
      - reference: triad
        healthy: [1700, 1794]
        unit: GB/s
        source: Azure/AI-benchmarking-guide@8fd0c6e Azure_Results/ND_A100_v4_results.md; RRZE-HPC/gpu-benches@1038c5d gpu-stream/a100_80.txt
      - &a100-half
        reference: matrix_product
        params: {precision: [fp16, bf16]}
        healthy: [228, 256.5]
        unit: TFLOP/s
        source: &azure-a100 Azure/AI-benchmarking-guide@8fd0c6e Azure_Results/ND_A100_v4_results.md
      - &a100-double
        reference: matrix_product
        params: {precision: fp64}
        healthy: [16.15, 16.57]
        unit: TFLOP/s
        source: eth-cscs/cscs-reframe-tests@2f81355 checks/microbenchmarks/gpu/node_burn/baremetal-node-burn.py
      - &a100-peer
        reference: peer
        params: {nvlinks: 12}
        healthy: [271, 277]
        unit: GB/s
        margin: 15
        source: &stas-network stas00/ml-engineering@744d01e network/README.md
      - &a100-all-reduce
        reference: collective
        params: {pattern: all_reduce, gpus: 8, nvlinks: 12}
        at_least: {message_size: 256MiB}
        healthy: [213.9, 231.6]
        unit: GB/s
        margin: 15
        source: *azure-a100

  - name: A100 SXM 40GB
    design: {<<: *a100-sxm, memory_gb: 40, memory_gbs: 1555}
    speeds:
      - &a100-40-triad
        reference: triad
        healthy: [1358, 1399]
        unit: GB/s
        source: RRZE-HPC/gpu-benches@1038c5d gpu-stream/a100_40.txt; UoB-HPC/performance-portability@c855363 benchmarking/2020/babelstream
      - *a100-half
      - *a100-double
      - *a100-peer
      - *a100-all-reduce

  - name: A100 PCIe 80GB
    design: {<<: *a100, memory_gb: 80, memory_gbs: 1935, power_w: 300, nvlink_board: bridge}

  - name: A100 PCIe 40GB
    design: {<<: *a100, memory_gb: 40, memory_gbs: 1555, power_w: 250, nvlink_board: bridge}
    speeds: [*a100-40-triad]

  - name: A30
    models: [A30 24GB PCIe]
    design:
      multiprocessors: 56
      memory_gb: 24
      memory_gbs: 933
      ecc: true
      power_w: 165
      tflops: {fp32: 10.3}
      pcie_generation: 4
      source: ProjectPhysX/FluidX3D@8986874 README.md; everyday-cc/ai _archive/_news/2021-04-13-nvidias-new-a30-tensor-core-gpu-up-to-24gb-of-hbm2-pcie-40-tech.md

  - name: L40S
    models: [L40S 48GB PCIe]
    design:
      <<: &l40 {multiprocessors: 142, memory_gb: 48, memory_gbs: 864, pcie_generation: 4}
      power_w: 350
      tflops: {fp64: 1.4, fp32: 91.6, tf32: 183, fp16: 362, bf16: 362, fp8: 733}
      source: &specs-and-table gmasse/gpu-specs@578a5d7 specs.md; stas00/ml-engineering@744d01e compute/accelerator/README.md

  - name: L40
    models: [L40 48GB PCIe]
    design:
      <<: *l40
      tflops: {fp32: 90.5, tf32: 90.5, fp16: 181, bf16: 181, fp8: 362}
      source: NVIDIA's L40 datasheet 2436245, as quoted by others; ProjectPhysX/FluidX3D@8986874 README.md

  - name: RTX 4090
    design:
      multiprocessors: 128
      memory_gb: 24
      memory_gbs: 1008
      tflops: {fp64: 1.3, fp32: 82.6, tf32: 82.6, fp16: 165.2, bf16: 165.2, fp8: 330.3} # with fp32 sums
      pcie_generation: 4
      source: gmasse/gpu-specs@578a5d7 specs.md; xzwgit/gpu-flops-bench@5a32ae9 README.md

  - name: H100 SXM
    models: [NVIDIA H100 80GB HBM3, H100 SXM 80GB]
    design:
      <<: &hopper
        multiprocessors: 132
        clock_mhz: 1980
        ecc: true
        tflops: {fp64: 67, fp32: 67, tf32: 494.5, fp16: 989, bf16: 989, fp8: 1979}
        nvlinks: 18
        nvlink_board: switch-or-mesh
        source: stas00/ml-engineering@744d01e compute/accelerator/README.md and network/README.md; examples/h100-server
      memory_gb: 80
      memory_gbs: 3350
      power_w: 700
      pcie_generation: 5
    speeds:
      - reference: triad
        healthy: [2970, 3127]
        unit: GB/s
        source: Azure/AI-benchmarking-guide@8fd0c6e Azure_Results/ND_H100_v5_results.md; KempnerInstitute/nvidia-hpc-benchmarks@4fae977 p4_nvidia_stream
      - &hopper-double
        reference: matrix_product
        params: {precision: fp64}
        healthy: [53.4, 58.4]
        unit: TFLOP/s
        margin: 18 # by shape and layout, cuBLAS gives 10% less
        source: examples/h100-server@20261229-034949-24bbaf; docs/performance.md # the run is the low end
      - &hopper-single {reference: matrix_product, params: {precision: fp32}, healthy: [51.5, 54.3], unit: TFLOP/s, margin: 15, source: examples/h100-server@20261225-112704-d25f24; docs/performance.md}
      - &hopper-tf32 {reference: matrix_product, params: {precision: tf32}, healthy: [358, 380], unit: TFLOP/s, margin: 18, source: examples/h100-server; docs/performance.md}
      - &hopper-half {reference: matrix_product, params: {precision: [fp16, bf16]}, healthy: [624, 745], unit: TFLOP/s, margin: 15, source: examples/h100-server@20261225-113203-58fcc8; docs/performance.md}
      - reference: matrix_product
        params: {precision: fp8}
        healthy: [1217, 1389]
        unit: TFLOP/s
        margin: 15
        source: Azure/AI-benchmarking-guide@8fd0c6e Azure_Results/ND_H100_v5_results.md; docs/performance.md
      - &hopper-peer {reference: peer, params: {nvlinks: 18}, healthy: [363, 396], unit: GB/s, margin: 15, source: *stas-network}
      - &hopper-all-reduce
        reference: collective
        params: {pattern: all_reduce, gpus: [4, 5, 6, 7, 8], nvlinks: 18}
        at_least: {message_size: 1GiB}
        healthy: [363, 482] # as a ring, and with reduction in the switch
        unit: GB/s
        margin: 15
        source: stas00/ml-engineering@744d01e network/README.md; mit-orcd/orcd-benchmarks@bca7147 dgx-nodes/summary.md
      - &hopper-smaller-all-reduce
        reference: collective
        params: {pattern: all_reduce, gpus: 8, nvlinks: 18}
        at_least: {message_size: 256MiB}
        healthy: [423, 443]
        unit: GB/s
        margin: 30 # a ring gives a quarter less
        source: Azure/AI-benchmarking-guide@8fd0c6e Azure_Results
      - &hopper-collectives
        reference: collective
        params: {pattern: [all_gather, reduce_scatter, broadcast, alltoall, sendrecv], gpus: 8, nvlinks: 18}
        at_least: {message_size: 4GiB}
        healthy: [348, 368]
        unit: GB/s
        margin: 20
        source: mit-orcd/orcd-benchmarks@bca7147 dgx-nodes/summary.md
      - &hpl
        reference: dense_solve
        params: {gpus: 1}
        at_least: {matrix_order: 88000}
        healthy: [42.08]
        unit: TFLOP/s
        margin: 15
        source: KempnerInstitute/nvidia-hpc-benchmarks@4fae977 p1_nvidia_hpl
      - {<<: *hpl, params: {gpus: 2}, at_least: {matrix_order: 125000}, healthy: [83.04]}
      - {<<: *hpl, params: {gpus: 4}, at_least: {matrix_order: 176000}, healthy: [168.4]}
      - {<<: *hpl, params: {gpus: 8}, at_least: {matrix_order: 250000}, healthy: [327.9]}
      - &hpcg
        reference: sparse_solve
        params: {gpus: 1}
        healthy: [504.8, 515.3]
        unit: GFLOP/s
        margin: 15
        source: KempnerInstitute/nvidia-hpc-benchmarks@4fae977 p3_nvidia_hpcg; docs/performance.md
      - {<<: *hpcg, params: {gpus: 2}, healthy: [991.5]}
      - {<<: *hpcg, params: {gpus: 4}, healthy: [1970]}
      - {<<: *hpcg, params: {gpus: 8}, healthy: [3762]}

  - name: H100 PCIe
    models: [H100 PCIe 80GB HBM2e]
    design:
      multiprocessors: 114
      memory_gb: 80
      memory_gbs: 2000
      ecc: true
      power_w: 350
      tflops: {fp64: 51, fp32: 51, tf32: 378, fp16: 756, bf16: 756, fp8: 1513}
      pcie_generation: 5
      nvlink_board: bridge
      source: *specs-and-table
    speeds:
      - {reference: triad, healthy: [1832], unit: GB/s, source: RRZE-HPC/gpu-benches@1038c5d gpu-stream/h100_pcie.txt}

  - name: H100 NVL
    models: [H100 NVL 94GB]
    design:
      memory_gb: 94
      memory_gbs: 3938
      ecc: true
      power_w: 350 # configurable up to 400
      tflops: &nvl-rates {fp64: 60, fp32: 60.3, tf32: 417, fp16: 835, bf16: 835, fp8: 1671}
      pcie_generation: 5
      nvlink_board: bridge
      source: ProjectPhysX/FluidX3D@8986874 README.md; stas00/ml-engineering@744d01e compute/accelerator/README.md; the H200 NVL's rates, whose fp32 and bf16 it shares

  - name: H200 SXM
    models: [NVIDIA H200, H200 141GB, H200 SXM 141GB HBM3e]
    design: {<<: *hopper, memory_gb: 141, memory_gbs: 4800, power_w: 700, pcie_generation: 5}
    # It has the H100's multiprocessors, clock and power limit.
    speeds:
      - {reference: triad, healthy: [4150], unit: GB/s, source: &azure-h200 Azure/AI-benchmarking-guide@8fd0c6e Azure_Results/ND_H200_v5_results.md}
      - {reference: matrix_product, params: {precision: fp8}, healthy: [1249, 1366], unit: TFLOP/s, margin: 15, source: *azure-h200}
      - *hopper-double
      - *hopper-single
      - *hopper-tf32
      - *hopper-half
      - *hopper-peer
      - *hopper-all-reduce
      - *hopper-smaller-all-reduce
      - *hopper-collectives

  - name: H200 NVL
    design:
      multiprocessors: 132
      memory_gb: 141
      memory_gbs: 4800
      ecc: true
      power_w: 600
      tflops: *nvl-rates
      pcie_generation: 5
      nvlink_board: bridge
      source: gmasse/gpu-specs@578a5d7 specs.md; VladislavDuma/gpu_specs@f13d60a README.md

  - name: GH200
    models: [NVIDIA GH200 120GB, NVIDIA GH200 480GB, GH200 96GB HBM3, NVIDIA GH200 144G HBM3e]
    # Its power is shared with the CPU, and superchips may be joined by the network alone.
    design: {<<: *hopper, memory_gb: 96, memory_gbs: 4000, coherent_host_link: true, nvlink_board: bridge}
    speeds:
      - reference: triad
        healthy: [3700, 3783]
        unit: GB/s
        margin: 15
        source: eth-cscs/cscs-reframe-tests@2f81355 checks/microbenchmarks/cpu_gpu/node_burn/node-burn-ce.py; RRZE-HPC/gpu-benches@1038c5d gpu-stream/gh200.txt
      - reference: matrix_product
        params: {precision: fp64}
        healthy: [42.7]
        unit: TFLOP/s
        source: eth-cscs/cscs-reframe-tests@2f81355 checks/microbenchmarks/cpu_gpu/node_burn/node-burn-ce.py

  - name: H20
    models: [H20 SXM 96GB]
    design:
      multiprocessors: 78
      memory_gb: 96
      memory_gbs: 4000
      tflops: {fp64: 1, fp32: 44, tf32: 74, fp16: 148, bf16: 148, fp8: 296}
      nvlinks: 18
      nvlink_board: switch
      source: alibaba/InferSim@f2293da hardware/gpu.py; zangshuxian.com/new/674733024499207168

  - name: B200
    models: [B200 SXM 180GB HBM3e]
    design:
      <<: &blackwell
        multiprocessors: 148
        memory_gbs: 8000
        ecc: true
        power_w: 1000
        tflops: {tf32: 1125, fp16: 2250, bf16: 2250, fp8: 4500}
        pcie_generation: 5
        nvlinks: 18
        nvlink_board: switch
        source: stas00/ml-engineering@744d01e compute/accelerator, network and training/performance; ProjectPhysX/FluidX3D@8986874 README.md
      clock_mhz: 1965
      memory_gb: 180
    speeds:
      - reference: matrix_product
        params: {precision: [fp16, bf16]}
        healthy: [1437, 1500]
        unit: TFLOP/s
        margin: 25 # measured with one program only
        source: mit-orcd/orcd-benchmarks@bca7147 b200-nodes/out-gpu-fryer/summary.md
      - reference: collective
        params: {pattern: all_reduce, gpus: 8, nvlinks: 18}
        at_least: {message_size: 256MiB}
        healthy: [646, 846]
        unit: GB/s
        margin: 20
        source: *stas-network
      - reference: collective
        params: {pattern: [all_gather, reduce_scatter, broadcast, alltoall, sendrecv], gpus: 8, nvlinks: 18}
        at_least: {message_size: 1GiB}
        healthy: [603, 690]
        unit: GB/s
        margin: 20
        source: mit-orcd/orcd-benchmarks@bca7147 b200-nodes/out-nccl-1node/nccl-1node-node5501-20260806-165833.out

  - name: B300
    models: [NVIDIA B300 SXM6 AC, B300 SXM 288GB HBM3e]
    # Its own link, to a ConnectX-8's switch, is Gen6. The host's is Gen5.
    design: {<<: *blackwell, memory_gb: 274}

  # Pinned copies between the host and a GPU of any model.
  - name: PCIe Gen3 x16
    speeds:
      - reference: host_link
        healthy: [11.9, 13.4]
        unit: GB/s
        margin: 25
        source: &cscs-copies eth-cscs/cscs-reframe-tests@2f81355 checks/microbenchmarks/gpu/memory_bandwidth/memory_bandwidth.py
  - name: PCIe Gen4 x16
    speeds: [{reference: host_link, healthy: [25.5, 26.2], unit: GB/s, margin: 18, source: *cscs-copies}]
  - name: PCIe Gen5 x16
    speeds:
      - reference: host_link
        healthy: [51, 55.4]
        unit: GB/s
        source: Azure/AI-benchmarking-guide@8fd0c6e Azure_Results/ND_H100_v5_results.md; stas00/ml-engineering@744d01e network/README.md

  # One way between two nodes, from host memory.
  - name: EDR port
    models: [100G port]
    design: {port_gbit: 100, source: *stas-network}
    speeds:
      - {reference: network, healthy: [10.3, 12.3], unit: GB/s, margin: 15, source: "stackhpc/hpc-tests@f735aa2 output, osu_bw"}
  - name: HDR port
    models: [200G port]
    design: {port_gbit: 200, source: *stas-network}
    speeds:
      - reference: network
        healthy: [23.75]
        unit: GB/s
        margin: 25
        source: "Azure/azurehpc-health-checks@0e0a1ac conf/hb120rs_v3.conf, what every node must sustain in ib_write_bw"
  - name: NDR port
    models: [400G port]
    design: {port_gbit: 400, source: *stas-network}
    speeds:
      - {reference: network, healthy: [47.8, 49.4], unit: GB/s, margin: 25, source: mit-orcd/orcd-benchmarks@bca7147 b200-nodes/aicr-check/RESULTS.md}
  - name: XDR port
    models: [800G port]
    design: {port_gbit: 800, source: *stas-network}

  # Adapters, by PCI vendor and device. Each may also run one generation of InfiniBand lower.
  - {name: ConnectX-6, models: ["15B3:101B"], design: {port_gbit: 100, source: &pci-ids pciutils/pciids@c1c1254; stas00/ml-engineering@744d01e network/README.md}}
  - {name: ConnectX-7, models: ["15B3:1021"], design: {port_gbit: 200, source: *pci-ids}}
  - {name: ConnectX-8, models: ["15B3:1023"], design: {port_gbit: 400, source: *pci-ids}}
