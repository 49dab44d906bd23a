#pragma once

#include "base/hash.h"
#include "rules/backend/device_access.h"

namespace tsdf {

const LongHash& longHashRule();

/// Gathers runs of bytes, and then hashes them all at once, each where it lies.
class HashQueue {
 public:
  /// A run on the device must start on a multiple of 8. `result` must last until run().
  void add(const void* bytes, size_t size, bool on_device, Hash& result);
  /// Needs `gpu` if any run is on the device.
  void run(DeviceAccess* gpu);

 private:
  struct Runs {
    std::vector<ByteRun> bytes;
    std::vector<Hash*> results;
  };

  Runs on_host_;
  Runs on_device_;
  /// These runs are too short for the GPU's hash, so they are copied to the host.
  Runs short_on_device_;
};

}  // namespace tsdf
