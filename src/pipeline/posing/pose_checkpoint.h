#pragma once

#include "pipeline/fusion/checkpoint.h"

namespace tsdf {

/// Keeps the pieces of a search for poses in a checkpoint's folder. With no folder it does nothing.
class PoseCheckpoint {
 public:
  PoseCheckpoint(const FusionPlan& plan, const FusionOptions& options);

  [[nodiscard]] bool isOn() const { return !folder_.empty(); }
  /// Calls `take` on a piece. Returns false if that is missing, of other frames or damaged: it can
  /// be made again.
  bool read(const std::string& name, const std::function<void(ByteReader&)>& take) const;
  void save(const std::string& name, const std::function<void(ByteWriter&)>& put) const;

 private:
  Path folder_;
  Hash inputs_;
};

}  // namespace tsdf
