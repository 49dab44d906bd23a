# The best picture of a scan: a clean, textured, upright model that is small enough to send.
track-if-needed: true
refine: true
min-component: 500
fill-holes: 0.15
smooth: 2
triangles: 200000
texture: true
up: y
center: true
