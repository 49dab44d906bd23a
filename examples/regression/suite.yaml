options:
  voxel: 0.06
  weighting: constant
cases:
  # A volume shows where a result changed, and allows limits.
  room:
    dataset: ../../data/room
    reference: ../../data/references/room.tsdf
    limits: {tolerance: 0.001, max-over: 0.01}
  # A digest file is small, and still tells why.
  near:
    dataset: ../../data/room
    options: {max-depth: 2.5}
    reference: near.digest
  # Bounds need no reference, and hold across upgrades. Every fourth frame is kept for scoring.
  model:
    dataset: ../../data/room
    options: {weighting: sensor, triangles: 10000}
    hold-out: 4
    expect:
      held_out.floaters: {max: 0.01}
      triangles: {max: 10000}
      warnings: 0
