# The thing that the cameras circle, alone, textured, and standing on its base.
track-if-needed: true
refine: true
find-object: true
drop-ghosts: true
isolate: true
fill-holes: 0.05
smooth: 2
smooth-borders: true
max-error-voxels: 0.1
texture: true
up: y
center: true
