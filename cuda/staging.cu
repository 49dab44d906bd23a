#include "cuda/staging.cuh"

namespace tsdf::cuda {

void Staging::begin(size_t bytes, bool colored, const Stream& work) {
  const size_t needed = kViewBytes + (colored ? 2 : 1) * bytes;
  if (needed > memory_.size()) {
    memory_.reserve(needed, work);
    // Another stream is about to write to it.
    work.wait();
  }
  next_[0] = kViewBytes;
  next_[1] = kViewBytes + bytes;
  for (std::vector<Copy>& copies : copies_) copies.clear();
}

std::byte* Staging::take(size_t bytes, Part part) {
  size_t& next = next_[static_cast<int>(part)];
  std::byte* place = memory_.data() + next;
  next += padded(bytes);
  return place;
}

const void* Staging::stage(const void* host, size_t bytes, Part part) {
  if (host == nullptr || bytes == 0) return nullptr;
  const Copy copy{static_cast<const std::byte*>(host), take(bytes, part), bytes};
  std::vector<Copy>& copies = copies_[static_cast<int>(part)];
  if (!copies.empty()) {
    Copy& last = copies.back();
    const size_t gap = padded(last.bytes);
    if (last.from + gap == copy.from && last.to + gap == copy.to &&
        isPinnedAsOne(last.from, gap + bytes)) {
      last.bytes = gap + bytes;
      return copy.to;
    }
  }
  return copies.emplace_back(copy).to;
}

void Staging::send(size_t view_bytes, const Stream& stream) {
  for (const std::vector<Copy>& copies : copies_) {
    for (const Copy& copy : copies) stream.copy(copy.to, copy.from, copy.bytes);
  }
  stream.copy(memory_.data(), host_views_.data(), view_bytes);
  // Even an event costs a lone frame on the device a microsecond.
  has_copies_ = view_bytes > 0 || !copies_[0].empty() || !copies_[1].empty();
  if (has_copies_) sent_.record(stream);
}

}  // namespace tsdf::cuda
