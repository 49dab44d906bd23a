#pragma once

#include <functional>

#include "base/binary.h"
#include "slam/edge.h"
#include "volume/store/disk_file.h"

namespace tsdf {

/// The frames of a recording that are not empty. Those that memory has no room for lie in a
/// scratch file. Any threads may read it, while none changes it.
class FrameStore {
 public:
  FrameStore(size_t memory_bytes, Path scratch_folder)
      : free_bytes_(memory_bytes), scratch_folder_(std::move(scratch_folder)) {}

  /// `number` is its place in the recording, where the empty frames count too.
  void append(SlamFrame frame, size_t number);
  /// Replaces the chosen frames by what `remake` makes of each and its index, on all threads. The
  /// store holds no empty frame, so one that would become empty stays as it is.
  using Remake = std::function<SlamFrame(const SlamFrame&, size_t)>;
  void change(const std::vector<bool>& is_chosen, const Remake& remake);
  void changeAll(const Remake& remake) { change(std::vector<bool>(size(), true), remake); }

  [[nodiscard]] size_t size() const { return entries_.size(); }
  [[nodiscard]] const FrameSummary& operator[](size_t index) const {
    return entries_[index].summary;
  }
  [[nodiscard]] size_t numberOf(size_t index) const { return entries_[index].number; }
  [[nodiscard]] bool hasSweeps() const {
    return std::ranges::any_of(entries_, &FrameSummary::isSweep, &Entry::summary);
  }
  [[nodiscard]] std::shared_ptr<const SlamFrame> load(size_t index) const;

  /// Returns what `use` makes of the two frames as a FramePair.
  template <typename Use>
  auto withPair(size_t source, size_t target, const Use& use) const {
    const auto from = load(source);
    const auto to = load(target);
    return use(FramePair{*from, *to});
  }
  [[nodiscard]] Edge findEdge(size_t source, size_t target, std::span<const Pose> guesses,
                              Search search) const;

 private:
  struct Entry {
    FrameSummary summary;
    size_t number = 0;
    /// If this is null, the frame lies in the file.
    std::shared_ptr<const SlamFrame> frame;
    uint64_t offset = 0;
    size_t bytes = 0;
  };

  void put(SlamFrame frame, Entry& entry);

  std::vector<Entry> entries_;
  size_t free_bytes_;
  Path scratch_folder_;
  std::shared_ptr<DiskFile> file_;
  uint64_t file_bytes_ = 0;
};

void writeSlamFrame(const SlamFrame& frame, ByteWriter& out);
SlamFrame readSlamFrame(ByteReader& in);

}  // namespace tsdf
