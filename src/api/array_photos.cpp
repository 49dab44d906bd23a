#include "api/array_photos.h"

#include "sensor/raw_arrays.h"
#include "volume/frames/array_checks.h"
#include "volume/frames/host_packer.h"

namespace tsdf {

ArrayPhotos::ArrayPhotos(std::vector<Photo> photos) : photos_(std::move(photos)) {
  for (Photo& photo : photos_) {
    const std::string name = concat("photo ", poses_.size());
    if (std::min(photo.width, photo.height) < 1 ||
        std::max(photo.width, photo.height) > kMaxImageSide) {
      throw InputError(concat(name, ": it is ", photo.width, "x", photo.height,
                              ". Give each side from 1 to ", kMaxImageSide, " pixels."));
    }
    const ArrayShape rows{static_cast<size_t>(photo.height),
                          photo.width * colorSource(nullptr, photo.color_format).stride_bytes, 1,
                          photo.row_stride_bytes};
    photo.row_stride_bytes = checkedArray(photo.colors, rows, {}, nullptr, name);
    requireValid(photo.intrinsics, name);
    poses_.push_back(checkedPose(photo.world_from_camera, name));
  }
}

bool ArrayPhotos::read(size_t number, PosedPhoto& photo) const {
  const Photo& given = photos_[number];
  ColorSource source = colorSource(given.colors, given.color_format);
  source.row_stride_bytes = given.row_stride_bytes;
  photo.colors.reshape(given.width, given.height, ChannelType::kUint8, 4);
  hostPacker().packColors(source, given.width, given.height, photo.colors.data<Rgba>());
  photo.intrinsics = given.intrinsics;
  photo.world_from_camera = poses_[number];
  return true;
}

}  // namespace tsdf
