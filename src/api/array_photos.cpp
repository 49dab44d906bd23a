#include "api/array_photos.h"

#include "volume/frames/array_checks.h"

namespace tsdf {
namespace {

size_t bytesOf(ColorFormat format) {
  return format == ColorFormat::kRgb || format == ColorFormat::kBgr ? 3 : 4;
}

}  // namespace

ArrayPhotos::ArrayPhotos(std::vector<Photo> photos) : photos_(std::move(photos)) {
  for (Photo& photo : photos_) {
    const std::string name = concat("photo ", poses_.size());
    if (std::min(photo.width, photo.height) < 1 ||
        std::max(photo.width, photo.height) > kMaxImageSide) {
      throw InputError(concat(name, ": it is ", photo.width, "x", photo.height,
                              ". Give each side from 1 to ", kMaxImageSide, " pixels."));
    }
    const ArrayShape rows{static_cast<size_t>(photo.height),
                          photo.width * bytesOf(photo.color_format), 1, photo.row_stride_bytes};
    photo.row_stride_bytes = checkedArray(photo.colors, rows, {}, nullptr, name);
    requireValid(photo.intrinsics, name);
    poses_.push_back(checkedPose(photo.world_from_camera, name));
  }
}

bool ArrayPhotos::read(size_t number, PosedPhoto& photo) const {
  const Photo& given = photos_[number];
  const size_t step = bytesOf(given.color_format);
  const int red =
      given.color_format == ColorFormat::kRgb || given.color_format == ColorFormat::kRgba ? 0 : 2;
  photo.colors.reshape(given.width, given.height, ChannelType::kUint8, 4);
  Rgba* out = photo.colors.data<Rgba>();
  for (int row = 0; row < given.height; ++row) {
    const uint8_t* in = given.colors + row * given.row_stride_bytes;
    for (int column = 0; column < given.width; ++column, in += step)
      *out++ = makeRgba(in[red], in[1], in[2 - red]);
  }
  photo.intrinsics = given.intrinsics;
  photo.world_from_camera = poses_[number];
  return true;
}

}  // namespace tsdf
