#pragma once

#include <tsdf/sample.h>

#include <vector>

/// A part of a robot. Its radius must be less than the volume's truncation distance.
struct Ball {
  double x_m;
  double y_m;
  double z_m;
  float radius_m;
};

struct Contact {
  /// At the ball's centre. Its gradient is the way out.
  tsdf::Sample sample;
  bool touches;
};

/// One for each ball, from the GPU. Throws std::runtime_error if that fails.
std::vector<Contact> findContacts(const tsdf::DeviceView& volume, const std::vector<Ball>& balls);
