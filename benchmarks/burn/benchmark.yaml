title: Stress test
short_name: stress test
method: >
  Every GPU multiplies random 8192 × 8192 matrices without a pause, writing the products in turn over
  most of its memory. The first product is checked in fp64, and each later one must equal it bit
  for bit; the rate includes that comparison. The first minute is the first half of a run shorter
  than two, and the sustained rate is that of the last third. The temperature has levelled off once
  it stays within 2 °C of its final value. Throttling is thermal or hardware slowdown; running at
  the power limit is normal.
devices: [gpu]
heavy: true
endurance: true
params:
  precision: {help: fp16 draws the most power, words: [fp16, fp64], default: fp16}
metrics:
  rate: {unit: GFLOP/s, ceiling: arithmetic, reference: matrix_product}
  first_minute_rate: {unit: GFLOP/s, quantity: first_minute_rate}
  sustained_rate: {unit: GFLOP/s, quantity: sustained_rate}
  errors: {unit: count, better: lower, quantity: errors}
  ecc_errors: {unit: count, better: lower}
  peak_temperature: {unit: °C, better: lower}
  settling_time: {unit: s, better: lower}
  throttled_share: {unit: "%", better: lower}
  power_limit_share: {unit: "%"}
seconds: {smoke: 3, standard: 2min, full: 1h}
repeats: 1
