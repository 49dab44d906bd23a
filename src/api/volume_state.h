#pragma once

#include <mutex>
#include <shared_mutex>

#include "api/boundary.h"
#include "backend/device_access.h"
#include "backend/ray_caster.h"
#include "map/sparse_volume.h"
#include "tsdf/volume.h"

namespace tsdf {

/// The surface as the last ray cast left it.
struct RayCache {
  uint32_t min_weight = 0;
  RayScene scene;
  std::unique_ptr<RayCaster> caster;  ///< Null for an empty scene.
};

/// What is inside a Volume, and the ways to get at it from many threads.
class VolumeState {
 public:
  explicit VolumeState(std::unique_ptr<SparseVolume> volume)
      : volume_(std::move(volume)), gpu_(volume_->backend().deviceAccess()) {}

  static Volume wrap(std::unique_ptr<SparseVolume> volume) {
    return Volume(std::make_unique<VolumeState>(std::move(volume)));
  }
  /// Throws InputError for a volume that was moved from.
  static VolumeState& of(const Volume& volume);

  /// Runs alone.
  void change(const std::function<void(SparseVolume&)>& body);
  /// Inside change(), around work that leaves the sums at odds with the ledger if it stops midway.
  /// Should it do so, every later call throws, until clear().
  void runToTheEnd(const std::function<void()>& work);
  void clear();
  /// Runs while nothing changes, and with the back end to itself.
  void read(const std::function<void(const SparseVolume&)>& body);
  /// Runs while nothing changes, beside other readers: it may use only the header, the anchor and
  /// Backend::hostVoxels().
  void peek(const std::function<void(const SparseVolume&)>& body);

  /// Null on the CPU. Use it inside change() or read().
  [[nodiscard]] DeviceAccess* gpu() const { return gpu_; }
  /// Use it inside read(). A change empties it.
  [[nodiscard]] std::unique_ptr<RayCache>& rays() { return rays_; }

 private:
  void runAlone(const std::function<void()>& body);
  void requireWhole() const;
  [[nodiscard]] std::shared_ptr<void> enterGpu() {
    return gpu_ != nullptr ? gpu_->enter() : nullptr;
  }

  std::unique_ptr<SparseVolume> volume_;
  DeviceAccess* gpu_;
  std::unique_ptr<RayCache> rays_;
  bool torn_ = false;

  /// A change holds this while it waits, or a steady flow of readers would keep it out for ever.
  std::mutex entrance_;
  std::shared_mutex content_;
  std::mutex backend_;
};

}  // namespace tsdf
