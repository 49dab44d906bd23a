voxel: 0.4
max-depth: 20
