# Runs nothing: it holds the text and the choices for the report on the tables in this folder.
name: published
report:
  title: Three published GPU server evaluations, recomputed
  names:  # as their reports write them
    ws-tesla-x8: WS-Tesla x8
    s1070-cluster: S1070 cluster
    xeon-s1070: Xeon + S1070
    2-xeon-servers: Xeon servers
    sl270s: SL270s
    c4130-p100: C4130 P100
    c4130-v100: C4130 V100
    stmv: STMV
    apoa1: ApoA1
  systems:  # as their reports describe them
    ws-tesla-x8: {hardware: "4U server, 2 × Xeon E5520, 8 × Tesla M1060"}
    sl270s: {hardware: "HP ProLiant SL270s Gen8, 2 × Xeon E5-2670, 8 × Tesla K20X"}
    c4130-p100: {hardware: "PowerEdge C4130, 4 × P100 SXM2"}
    c4130-v100: {hardware: "PowerEdge C4130, 4 × V100 SXM2"}
  gpu_links:  # NVLinks of each GPU, as Dell EMC's article gives them
    c4130-p100: {links: 4, link_gbs: 20}
    c4130-v100: {links: 6, link_gbs: 25}
  text:
    introduction: |
      The figures in this report were measured and published by others. Every ratio, group and
      verdict has been computed afresh from their tables.

      - I. Kozin and D. J. Cable, STFC Daresbury Laboratory, *Evaluation of Workstation Specialists'
        WS-Tesla x8 GPU Server*, 2010: the Xeon and Tesla systems.
      - T. Schoenemeyer, H. Harake and D. Peter, CSCS, *HP ProLiant SL270s Gen8 Server Evaluation
        Report*: SL270s.
      - F. Han, R. Xu and N. Dandapanthula, Dell EMC, *HPC Applications Performance on V100*, 2017:
        the two C4130 servers.
