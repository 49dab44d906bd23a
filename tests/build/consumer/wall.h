#pragma once

/// Fuses a wall 1 m along z, and gives the distance to it from a point on that axis.
float distanceToWall(double z_m);
