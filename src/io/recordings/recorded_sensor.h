#pragma once

#include "io/recordings/recording.h"

namespace tsdf {

using Topics = std::vector<const RecordedTopic*>;

/// A topic of depth images or clouds, with what the rest of its recording says about it.
struct RecordedSensor {
  /// Chooses the sensor's topics of transforms.
  RecordedSensor(const Recording& whole, const RecordedTopic& frames,
                 const DatasetOptions& options);

  /// False for a topic of another robot: one in a namespace with its own tf, and not this sensor.
  [[nodiscard]] bool sharesRobotWith(const RecordedTopic& other) const;
  /// Notes the topics that are not in `used`, and the messages of the others that were dropped.
  void noteWhatIsPassedOver(const DatasetOptions& options, Dataset& dataset) const;

  const Recording& recording;
  const RecordedTopic& topic;
  /// The topics that make up `tf`. A later one's edge replaces an earlier one's.
  Topics tf_topics;
  TfTree tf;
  /// The second camera of a stereo pair may lie beside the frame that its headers name.
  Double3 place_in_frame_m{};
  /// The topics that the dataset is made from.
  std::set<const RecordedTopic*> used;
};

/// Gives the dataset of a depth topic its unit, its cameras and its colour.
void describeImages(RecordedSensor& sensor, const DatasetOptions& options, Dataset& dataset);

/// Gives each frame the sensor's pose at its header's time: from a file, tf or a topic.
void attachRecordedPoses(RecordedSensor& sensor, const DatasetOptions& options, Dataset& dataset);

}  // namespace tsdf
