# Streets and buildings, from a spinning LiDAR on a vehicle.
voxel: 0.1
# Nearer returns are mostly the vehicle itself.
min-depth: 2
max-depth: 50
