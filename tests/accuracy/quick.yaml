# Our accuracy on public recordings, which docs/testing.md lists. CI runs these cases, and slow.yaml
# has the others. docs/accuracy.md gives the figures.
#
#   tsdf_fuse test tests/accuracy/quick.yaml --data "$TSDF_TEST_DATA"
#
# The bounds are targets, so do not move one to let a change pass.
expect:
  frames_lost: 0
cases:
  surface-kitchen:
    dataset: kitchen
    against: kitchen-unfused
    options: {voxel: 0.01, no-color: true}
    expect:
      held_out.within: {min: 0.81}
      held_out.small: {min: 0.75}
      held_out.floaters: {max: 0.015}
      components: {max: 390}
  surface-kaist03:
    dataset: kaist03
    hold-out: 2
    options: {voxel: 0.1, min-depth: 2, max-depth: 50, threshold: 0.1}
    expect:
      held_out.recall: {min: 0.92}
      held_out.precision: {min: 0.99}

  # Poses do not depend on the voxel, so a coarse one saves time.
  track-arkit-room:
    dataset: arkit-room
    options: {track: true, voxel: 0.1}
    expect:
      path_error: {max: 0.045}
  track-tum-fr3-cabinet:
    dataset: tum-fr3-cabinet
    options: {track: true, refine: true, voxel: 0.1}
    expect:
      path_error: {max: 0.0121}
      # A colour camera that is fitted wrongly draws one.
      warnings: 0
  track-tum-fr1-rpy-long:
    dataset: tum-fr1-rpy-long
    options: {track: true, voxel: 0.1}
    expect:
      path_error: {max: 0.0291}
  track-nuscenes:
    dataset: nuscenes
    options: {track: true, voxel: 0.5}
    expect:
      path_error: {max: 0.1}

  map-nuscenes:
    dataset: nuscenes
    map: true
    options: {max-depth: 25}
    expect: &street
      path_free: {min: 0.8}
      path_occupied: {max: 0.02}
      up.2: 1
  map-kaist03:
    dataset: kaist03
    map: true
    options: {max-depth: 25}
    expect: *street

  model-kitchen:
    dataset: kitchen
    against: kitchen-unfused
    options: {voxel: 0.01, refine: true, texture: true, triangles: 100000, align: rigid}
    expect:
      held_out.detail: {min: 0.69}
      held_out.psnr: {min: 19.7}
