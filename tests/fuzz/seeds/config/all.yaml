voxel: &a 0.01
carve: yes
poses: [a.txt, *a]
intrinsics: [[50, 50], [32, 24]]
