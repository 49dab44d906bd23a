#include "api/volume_state.h"

namespace tsdf {

VolumeState& VolumeState::of(const Volume& volume) {
  if (!volume.state_) throw InputError("the volume was moved from. Assign another to it first.");
  return *volume.state_;
}

void VolumeState::runAlone(const std::function<void()>& body) {
  runForCaller([&] {
    const std::scoped_lock entrance(entrance_);
    const std::scoped_lock content(content_);
    const std::shared_ptr<void> on_gpu = enterGpu();
    rays_.reset();
    body();
  });
}

void VolumeState::requireWhole() const {
  if (!torn_) return;
  throw ResourceError(
      "an earlier call ran out of memory or lost the GPU midway, so the volume's content cannot be "
      "trusted. Clear it, or load one that was saved.");
}

void VolumeState::change(const std::function<void(SparseVolume&)>& body) {
  runAlone([&] {
    requireWhole();
    body(*volume_);
  });
}

void VolumeState::runToTheEnd(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError&) {
    throw;  // Thrown before any change.
  } catch (const WeightOverflow&) {
    throw;  // Thrown between frames.
  } catch (...) {
    torn_ = true;
    throw;
  }
}

void VolumeState::clear() {
  runAlone([&] {
    runToTheEnd([&] { volume_->clear(); });
    torn_ = false;
  });
}

void VolumeState::peek(const std::function<void(const SparseVolume&)>& body) {
  runForCaller([&] {
    std::unique_lock entrance(entrance_);
    const std::shared_lock content(content_);
    entrance.unlock();
    requireWhole();
    body(*volume_);
  });
}

void VolumeState::read(const std::function<void(const SparseVolume&)>& body) {
  peek([&](const SparseVolume& content) {
    const std::scoped_lock backend(backend_);
    const std::shared_ptr<void> on_gpu = enterGpu();
    body(content);
  });
}

}  // namespace tsdf
