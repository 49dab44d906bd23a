#pragma once

#include <optional>

#include "base/interface.h"
#include "base/message.h"
#include "datasets/camera.h"
#include "formats/image.h"
#include "frames/scan_frame.h"

namespace tsdf {

/// What became of the points in some scans.
struct PointCounts {
  uint64_t read = 0;
  /// These are NaN, infinite or zero, are marked as noise, or lack a needed pose or normal.
  uint64_t invalid = 0;
  uint64_t out_of_range = 0;

  void operator+=(const PointCounts& more) {
    read += more.read;
    invalid += more.invalid;
    out_of_range += more.out_of_range;
  }
  [[nodiscard]] uint64_t kept() const { return read - invalid - out_of_range; }
};

/// A scan's usable points, as floats from its sensor.
struct LoadedScan {
  std::vector<Float3> points_m;
  std::vector<Float3> normals;
  std::vector<Rgba> colors;
  /// For tracking: each point's time after the scan's, in units of the time between scans.
  std::vector<float> phases;
  /// This points into the lists above.
  ScanFrame frame;
  PointCounts counts;
  /// How the file was understood, for the program's summary.
  std::string reading;
};

/// A decoded frame, which owns its data.
struct LoadedFrame {
  /// Its place in its stream, from 0, and what messages call it.
  size_t number = 0;
  std::string name;
  /// Its name in the ledger, which stays the same when the dataset moves.
  std::string label;
  Image depth;
  Image color;
  Image confidence;
  /// This points into the images above.
  DepthFrame frame;
  /// A cloud has this in place of the images.
  std::optional<LoadedScan> scan;

  bool is_empty = false;
  /// If not empty, something that the user should know of this frame.
  Message warning;
  /// If not empty, why the frame is skipped. Only its number and name hold then.
  Message failure;
  /// The size of the colour image as it was decoded, before it was brought to the depth image.
  size_t stored_color_bytes = 0;
  /// The camera that the stored colour image was taken to have.
  Camera color_camera;
  /// The readings that the mask, and then the confidence, took away.
  size_t masked_pixels = 0;
  size_t low_confidence_pixels = 0;

  [[nodiscard]] Pose& worldFromSensor() {
    return scan ? scan->frame.world_from_sensor : frame.world_from_camera;
  }
};

/// Some frames that follow one another. A reader passes the same batch again, so that the stream
/// can reuse its memory.
struct FrameBatch {
  std::vector<LoadedFrame> frames;
  /// A stream may keep the images in this one piece of memory, which the reader pins for uploads.
  std::shared_ptr<std::byte> pages;
  size_t page_bytes = 0;
  std::shared_ptr<void> pin;
};

/// Yields decoded frames in order. Only read() is required, so a live source can be one too.
class FrameStream : public Interface {
 public:
  /// Replaces the frames of `batch` by the next ones. There are none only at the end.
  virtual void read(FrameBatch& batch) = 0;
  /// The count of all frames, if it is known.
  [[nodiscard]] virtual std::optional<size_t> length() const { return std::nullopt; }
  /// A stream that can seek knows its length.
  [[nodiscard]] virtual bool canSeek() const { return false; }
  /// From now on, read() yields just these frames. For Pass::kCarve, their colours may be left
  /// out, and scans keep their points past the range.
  virtual void seek(const std::vector<size_t>& /*numbers*/, Pass /*pass*/) {
    requireSeeking("going back");
  }

  /// Throws InputError, starting with `what`, unless the stream can seek.
  void requireSeeking(const Message& what) const {
    if (canSeek()) return;
    throw InputError(Message(what,
                             " needs a second pass over the frames, and this source can be read "
                             "only once. Leave it out, or save the frames to files first."));
  }
};

}  // namespace tsdf
