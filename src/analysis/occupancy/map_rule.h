#pragma once

#include <cstddef>

namespace tsdf {

/// The constants of an occupancy map. docs/planning-maps.md states the method in words.
struct MapRule {
  /// A world that knows gravity stays the map's frame where its floors are within 6 degrees of
  /// level, as ramps and roads are. A sensor's own frame does so within 3 degrees.
  static constexpr double kLevelCosine = 0.9945;
  static constexpr double kLevelSensorCosine = 0.9986;

  /// A surface faces up if it is within 60 degrees of level. The robot's step limits it further.
  static constexpr double kUpwardCosine = 0.5;
  /// A step is measured over this far to each side, and at least a cell, since fusing rounds it.
  static constexpr double kStepReachM = 0.1;
  /// Fusing may spread a step over so many cells to each side, and a step down hides this much of
  /// the ground below it from a low sensor.
  static constexpr int kBlurCells = 3;
  static constexpr double kLongestShadowM = 0.6;
  /// Across true ground the distance rises by a voxel from one voxel to the next. Where it rises by
  /// more than this, rays have passed just over the place and gone on down, as into a hole.
  static constexpr double kMostRiseVoxels = 1.5;
  /// Neighbouring zero crossings differ in height, so their columns must overlap a little.
  static constexpr double kTreadHalfWidthVoxels = 0.65;

  /// A smaller patch does not tell how high the sensor was.
  static constexpr double kLeastPatchM2 = 0.25;
  /// A patch is furniture if this share of it has another surface so near beneath. Storeys are
  /// farther apart.
  static constexpr double kFurnitureShare = 0.1;
  static constexpr double kFurnitureM = 1.3;
  /// A patch that the sensor passed over is ground if it did so this near to its usual height. A
  /// hand sways by less, and seats and tables are higher.
  static constexpr double kSwayM = 0.3;
  /// So many of the sensors with no floor beneath them look for the one that they faced. Floors at
  /// whose nearest points they looked within this factor as steeply are cut off by the same edge of
  /// the view.
  static constexpr size_t kFacingSensors = 16;
  static constexpr double kAlikeFactor = 1.25;

  /// Ground that was not seen may rise or fall by this slope, and by at most so much.
  static constexpr double kUnseenSlope = 0.1;
  static constexpr double kMostUnseenRiseM = 0.3;
  /// Empty space below the ground's level is a drop up to this far from the last ground.
  static constexpr double kDropReachM = 1.5;
  /// Ground seems to go on beyond its edge: level for a few cells, and then sagging along the rays
  /// that grazed it. A cell sags if ground within three cells is higher by that much, in voxels.
  static constexpr int kSaggingCells = 7;
  static constexpr int kSagReachCells = 3;
  static constexpr double kSagVoxels = 0.5;
  static constexpr int kRimCells = 2;

  /// A free cell was seen to be empty over this share of its height. A LiDAR's rings leave gaps.
  static constexpr double kEmptyShare = 0.7;
  /// From this height on, a surface within half a voxel is not the ground.
  static constexpr double kClearOfGroundVoxels = 1.5;
  /// A single held voxel is mostly noise.
  static constexpr int kLeastHeldVoxels = 2;

  /// A LiDAR is on a vehicle if so many of its stops, and that share, are this near to its usual
  /// height. Springs give less than a person's gait does.
  static constexpr int kLeastSteadyStops = 5;
  static constexpr double kSteadyShare = 0.9;
  static constexpr double kSteadyM = 0.05;
  /// The smallest robots reach this far to each side.
  static constexpr double kTrackReachM = 0.15;
  /// A vehicle drove straight between stops that are at most this far apart.
  static constexpr double kLongestStrideM = 2.5;

  /// A faint surface is at least this tall, as a mirror is.
  static constexpr double kLeastFaintM = 0.4;
  /// A gap in a wall that rays have outvoted is at most this long, and the wall goes on for so far
  /// at both ends.
  static constexpr double kLongestGapM = 4;
  static constexpr double kLeastWallM = 0.4;
  /// A gap that the sensor came this near to is a door that has opened.
  static constexpr double kDoorwayM = 0.25;
};

}  // namespace tsdf
