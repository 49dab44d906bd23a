#include <cmath>
#include <cstdio>

#include "wall.h"

int main() {
  const float distance_m = distanceToWall(0.98);
  std::printf("%g m\n", distance_m);
  return std::abs(distance_m - 0.02F) < 1e-4F ? 0 : 1;
}
