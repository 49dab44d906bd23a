#pragma once

#include <optional>

#include "base/interface.h"
#include "sensor/loaded_frame.h"

namespace tsdf {

/// Some frames that follow one another. A reader passes the same batch again, so that the stream
/// can reuse its memory.
struct FrameBatch {
  std::vector<LoadedFrame> frames;
  /// A stream may keep the images in this one piece of memory, which the reader pins for uploads.
  std::shared_ptr<std::byte> pages;
  size_t page_bytes = 0;
  std::shared_ptr<void> pin;
};

/// Yields decoded frames in order. Only read() is required.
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
