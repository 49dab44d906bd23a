# A room, from a hand-held depth camera such as a Kinect or RealSense.
voxel: 0.01
min-depth: 0.2
max-depth: 4
