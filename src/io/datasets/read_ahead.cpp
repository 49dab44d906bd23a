#include "io/datasets/read_ahead.h"

#include <utility>

#include "base/stopping.h"

namespace tsdf {

FrameBatch& ReadAhead::next() {
  throwIfStopped();
  Slot& coming = slots_[coming_];
  Slot& later = slots_[1 - coming_];
  if (!std::exchange(has_started_, true)) stream_.startReading(coming.batch, coming.decoding);
  // The later batch starts before the coming one is done, so no thread waits for the slowest frame.
  stream_.startReading(later.batch, later.decoding);
  coming_ = 1 - coming_;
  coming.decoding.finish();
  return coming.batch;
}

void ReadAhead::pause() {
  for (Slot& slot : slots_) slot.decoding.wait();
}

void ReadAhead::seek(const std::vector<size_t>& numbers, Pass pass) {
  pause();
  has_started_ = false;
  stream_.seek(numbers, pass);
}

}  // namespace tsdf
