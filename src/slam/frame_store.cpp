#include "slam/frame_store.h"

#include "base/parallel.h"

namespace tsdf {

void writeSlamFrame(const SlamFrame& frame, ByteWriter& out) {
  out.put<FrameSummary>(frame);
  out.putList(frame.points);
  out.putList(frame.contours);
  out.putList(frame.features);
  out.putList(frame.cells);
}

SlamFrame readSlamFrame(ByteReader& in) {
  return {in.get<FrameSummary>(), in.getList<OrientedPoint>(), in.getList<OrientedPoint>(),
          in.getList<Feature>(), in.getList<uint16_t>()};
}

void FrameStore::put(SlamFrame frame, Entry& entry) {
  if (entry.frame) free_bytes_ += entry.frame->bytes();
  entry.summary = static_cast<const FrameSummary&>(frame);
  entry.frame = nullptr;
  if (frame.bytes() <= free_bytes_) {
    free_bytes_ -= frame.bytes();
    entry.frame = std::make_shared<const SlamFrame>(std::move(frame));
    return;
  }
  if (!file_) file_ = DiskFile::scratchIn(scratch_folder_);
  ByteWriter out;
  writeSlamFrame(frame, out);
  if (out.bytes().size() > entry.bytes)
    entry.offset = std::exchange(file_bytes_, file_bytes_ + out.bytes().size());
  entry.bytes = out.bytes().size();
  file_->write(entry.offset, out.bytes().data(), entry.bytes);
}

void FrameStore::append(SlamFrame frame, size_t number) {
  entries_.emplace_back().number = number;
  put(std::move(frame), entries_.back());
}

void FrameStore::change(const std::vector<bool>& is_chosen, const Remake& remake) {
  const size_t at_once = size_t{2} * threadCount();
  for (size_t first = 0; first < size(); first += at_once) {
    std::vector<SlamFrame> changed(std::min(at_once, size() - first));
    parallelFor(changed.size(), [&](size_t i) {
      if (is_chosen[first + i]) changed[i] = remake(*load(first + i), first + i);
    });
    for (size_t i = 0; i < changed.size(); ++i) {
      if (!changed[i].empty()) put(std::move(changed[i]), entries_[first + i]);
    }
  }
}

std::shared_ptr<const SlamFrame> FrameStore::load(size_t index) const {
  const Entry& entry = entries_[index];
  if (entry.frame) return entry.frame;
  const auto bytes = std::make_unique_for_overwrite<uint8_t[]>(entry.bytes);
  file_->read(entry.offset, bytes.get(), entry.bytes);
  ByteReader in({bytes.get(), entry.bytes}, "a scratch file does not hold what was written to it.");
  return std::make_shared<const SlamFrame>(readSlamFrame(in));
}

Edge FrameStore::findEdge(size_t source, size_t target, std::span<const Pose> guesses,
                          Search search) const {
  Edge edge = withPair(
      source, target, [&](const FramePair& pair) { return tsdf::findEdge(pair, guesses, search); });
  edge.source = static_cast<uint32_t>(source);
  edge.target = static_cast<uint32_t>(target);
  return edge;
}

}  // namespace tsdf
