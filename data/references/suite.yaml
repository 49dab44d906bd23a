# Both back ends must give these volumes exactly. When a result is meant to change, renew it with
# `tsdf_fuse test data/references/suite.yaml --accept NAME`.
cases:
  room:
    dataset: ../room
    options: {voxel: 0.06}
    reference: room.tsdf
  room-carved:
    dataset: ../room
    options: {voxel: 0.08, truncation: 0.2, weighting: sensor, carve: true}
    reference: room-carved.tsdf
  street:
    dataset: ../street
    options: {voxel: 0.4, max-depth: 20}
    reference: street.tsdf
  street-rays:
    dataset: ../street
    options: {voxel: 0.4, max-depth: 20, cloud-method: ray, carve: true}
    reference: street-rays.tsdf
