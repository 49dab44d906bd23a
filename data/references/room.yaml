voxel: 0.06
