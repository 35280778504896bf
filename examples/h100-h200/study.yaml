# Runs nothing: it holds the text and the choices for the report on the table in this folder.
name: h100-h200
report:
  title: The NVIDIA H200 SXM against the H100 SXM
  baseline: H100 SXM
  names:
    cg: CG solver
    transformer: LLM
  text:
    introduction: |
      Every figure is from Shakedown's own benchmarks on a single GPU. The H200 has the H100's
      multiprocessors, clock and power limit, with faster memory and more of it. No test here needs
      the extra room, so its worth is not measured. The large language model (LLM) ran later than the other
      benchmarks, and on other cards of the same two models.
