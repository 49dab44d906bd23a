# The cases of quick.yaml's kind that take too long for CI, or whose recordings are too large for it.
#
#   tsdf_fuse test tests/accuracy/slow.yaml --data "$TSDF_TEST_DATA"
cases:
  carve-kitchen:
    dataset: kitchen
    against: kitchen-unfused
    options: {voxel: 0.01, no-color: true, carve: true}
    expect:
      held_out.within: {min: 0.8}
      held_out.floaters: {max: 0.01}
  # The next case is to be compared with this one.
  aligned-kitchen:
    dataset: kitchen
    against: kitchen-unfused
    options: {voxel: 0.01, align: rigid}
    expect:
      held_out.within: {min: 0.82}
      held_out.small: {min: 0.77}
      held_out.detail: {min: 0.5}
      held_out.psnr: {min: 18.5}
  refine-kitchen:
    dataset: kitchen
    against: kitchen-unfused
    options: {voxel: 0.01, refine: true, align: rigid}
    expect:
      held_out.within: {min: 0.85}
      held_out.small: {min: 0.84}
      held_out.detail: {min: 0.6}
      held_out.psnr: {min: 19}

  # With no options, a mesh has a tenth of the pieces that `weighting: constant` gives.
  pieces-arkit-room: {dataset: arkit-room, expect: {components: {max: 7080}}}
  pieces-3d-scanner-app: {dataset: 3d-scanner-app, expect: {components: {max: 520}}}
  pieces-tum-fr3-cabinet: {dataset: tum-fr3-cabinet, expect: {components: {max: 1790}}}
  pieces-tum-fr1-rpy-long: {dataset: tum-fr1-rpy-long, expect: {components: {max: 3090}}}
  pieces-kaist03: {dataset: kaist03, expect: {components: {max: 500}}}
  pieces-nuscenes: {dataset: nuscenes, expect: {components: {max: 870}}}
  pieces-kitti: {dataset: kitti, expect: {components: {max: 680}}}

  # A lost part lowers the area, and a piece of the floor raises it.
  object-chair:
    dataset: 3d-scanner-app
    options: {preset: object, watertight: true, texture: false}
    expect: {components: 1, closed: true, area: {min: 1.8, max: 2.2}}
  object-cabinet:
    dataset: tum-fr3-cabinet
    options: {preset: object, watertight: true, texture: false}
    expect: {components: 1, closed: true, area: {min: 1.8, max: 2.2}, enclosed_volume: {min: 0.17, max: 0.2}}

  track-hololens:
    dataset: hololens
    options: {track: true, voxel: 0.1}
    expect:
      frames_lost: {max: 7}  # 2%
      path_error: {max: 0.045}
  track-corridor:
    dataset: corridor
    options: {track: true, voxel: 0.1}
    expect:
      frames_lost: {max: 8}  # 2%
      path_error: {max: 1}
  track-kitti101:
    dataset: kitti101
    options:
      track: true
      voxel: 0.5
      # The given poses are the camera's. This is the LiDAR's place on it, `Tr` in calib.txt.
      extrinsic: [0.000428, -0.999967, -0.008084, -0.011985,
                  -0.007211, 0.008081, -0.999941, -0.054040,
                  0.999974, 0.000486, -0.007207, -0.292197]
    expect:
      frames_lost: 0
      path_error: {max: 0.11}

  map-corridor:
    dataset: corridor
    map: true
    expect:
      path_free: {min: 0.8}
      path_occupied: {max: 0.02}
  # A hand passes over tables, so some of this path is rightly occupied.
  map-arkit-room:
    dataset: arkit-room
    map: true
    expect:
      path_free: {min: 0.8}
      path_occupied: {max: 0.15}

  # The two rooms again: started at other frames, reversed, and at half the rate. Each may lose 5%.
  track-arkit-room-from-7:
    dataset: arkit-room
    options: {track: true, voxel: 0.1, frames: "7:"}
    expect: {frames_lost: {max: 16}, path_error: {max: 0.07}}
  track-arkit-room-from-20:
    dataset: arkit-room
    options: {track: true, voxel: 0.1, frames: "20:"}
    expect: {frames_lost: {max: 15}, path_error: {max: 0.07}}
  track-arkit-room-from-45:
    dataset: arkit-room
    options: {track: true, voxel: 0.1, frames: "45:"}
    expect: {frames_lost: {max: 14}, path_error: {max: 0.07}}
  track-arkit-room-from-80:
    dataset: arkit-room
    options: {track: true, voxel: 0.1, frames: "80:"}
    expect: {frames_lost: {max: 12}, path_error: {max: 0.07}}
  track-arkit-room-from-130:
    dataset: arkit-room
    options: {track: true, voxel: 0.1, frames: "130:"}
    expect: {frames_lost: {max: 10}, path_error: {max: 0.07}}
  track-arkit-room-reversed:
    dataset: arkit-room
    options: {track: true, voxel: 0.1, frames: "::-1"}
    expect: {frames_lost: {max: 16}, path_error: {max: 0.07}}
  track-arkit-room-half-rate:
    dataset: arkit-room
    options: {track: true, voxel: 0.1, frames: "::2"}
    expect: {frames_lost: {max: 8}, path_error: {max: 0.07}}
  track-hololens-from-7:
    dataset: hololens
    options: {track: true, voxel: 0.1, frames: "7:"}
    expect: {frames_lost: {max: 18}, path_error: {max: 0.07}}
  track-hololens-from-20:
    dataset: hololens
    options: {track: true, voxel: 0.1, frames: "20:"}
    expect: {frames_lost: {max: 17}, path_error: {max: 0.07}}
  track-hololens-from-45:
    dataset: hololens
    options: {track: true, voxel: 0.1, frames: "45:"}
    expect: {frames_lost: {max: 16}, path_error: {max: 0.07}}
  track-hololens-from-80:
    dataset: hololens
    options: {track: true, voxel: 0.1, frames: "80:"}
    expect: {frames_lost: {max: 14}, path_error: {max: 0.07}}
  track-hololens-from-130:
    dataset: hololens
    options: {track: true, voxel: 0.1, frames: "130:"}
    expect: {frames_lost: {max: 12}, path_error: {max: 0.07}}
  track-hololens-reversed:
    dataset: hololens
    options: {track: true, voxel: 0.1, frames: "::-1"}
    expect: {frames_lost: {max: 18}, path_error: {max: 0.07}}
  track-hololens-half-rate:
    dataset: hololens
    options: {track: true, voxel: 0.1, frames: "::2"}
    expect: {frames_lost: {max: 9}, path_error: {max: 0.07}}
