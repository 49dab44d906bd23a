# Both back ends must give these volumes exactly. When a result is meant to change, renew it with
# `tsdf_fuse test data/references/suite.yaml --accept NAME`.
cases:
  room:
    dataset: ../room
    options: {voxel: 0.06, weighting: constant}
    reference: room.tsdf
  room-carved:
    dataset: ../room
    options: {voxel: 0.08, truncation: 0.2, carve: true}
    reference: room-carved.tsdf
  room-default:
    dataset: ../room
    options: {voxel: 0.06}
    reference: room-default.digest
  street:
    dataset: ../street
    options: {voxel: 0.4, max-depth: 20, weighting: constant}
    reference: street.tsdf
  street-default:
    dataset: ../street
    options: {voxel: 0.4}
    reference: street-default.digest
  street-rays:
    dataset: ../street
    options: {voxel: 0.4, max-depth: 20, weighting: constant, cloud-method: ray, carve: true}
    reference: street-rays.tsdf
