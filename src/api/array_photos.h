#pragma once

#include "surface/texture/photo_source.h"
#include "tsdf/model.h"

namespace tsdf {

/// A caller's photos. Their arrays must outlive it.
class ArrayPhotos final : public PhotoSource {
 public:
  /// Throws InputError for a photo that cannot be one.
  explicit ArrayPhotos(std::vector<Photo> photos);

  [[nodiscard]] std::vector<Pose> poses() const override { return poses_; }
  bool read(size_t number, PosedPhoto& photo) const override;

 private:
  std::vector<Photo> photos_;
  std::vector<Pose> poses_;
};

}  // namespace tsdf
