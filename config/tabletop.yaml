# Objects on a table, from a depth camera less than a metre away.
voxel: 0.002
min-depth: 0.1
max-depth: 1
