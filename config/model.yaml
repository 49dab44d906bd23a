# The best picture of a scan: a clean, textured, upright model that is small enough to send.
track-if-needed: true
refine: true
drop-ghosts: true
min-component: 500
fill-holes: 0.15
smooth: 2
smooth-borders: true
max-error-voxels: 0.4
texture: true
up: y
center: true
