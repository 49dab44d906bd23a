voxel: 0.4
max-depth: 20
cloud-method: ray
carve: true
