#pragma once

#include <tsdf/live.h>
#include <tsdf/sample.h>

#include <vector>

/// A part of a robot. Its radius must be less than the field's greatest distance.
struct Ball {
  double x_m;
  double y_m;
  double z_m;
  float radius_m;
};

struct Contact {
  /// At the ball's centre. Its gradient is the way out.
  tsdf::Clearance clearance;
  /// The fused field there, whose weight says how often that place was seen.
  tsdf::Sample sample;
  bool touches;
};

/// One for each ball, from the GPU. Throws std::runtime_error if that fails.
std::vector<Contact> findContacts(const tsdf::ClearanceView& field, const tsdf::DeviceView& volume,
                                  const std::vector<Ball>& balls);
