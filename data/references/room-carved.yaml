voxel: 0.08
truncation: 0.2
weighting: sensor
carve: true
