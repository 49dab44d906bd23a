#include "formats/image/decoders.h"

#include <turbojpeg.h>

#include "base/binary.h"
#include "formats/image/image_file.h"

namespace tsdf {

bool decodeJpeg(std::span<const uint8_t> bytes, const std::string& where, Image& image) {
  if (!textOf(bytes).starts_with("\xFF\xD8\xFF")) return false;
  const std::unique_ptr<void, int (*)(tjhandle)> decoder(tjInitDecompress(), tjDestroy);
  if (!decoder) throw std::bad_alloc();
  const auto check = [&](int status) {
    if (status == 0) return;
    throw InputError(concat(where, ": the JPEG file is damaged or cut off (",
                            tjGetErrorStr2(decoder.get()), "). Copy or download it again."));
  };
  int width = 0;
  int height = 0;
  int subsampling = 0;
  int color_space = 0;
  check(tjDecompressHeader3(decoder.get(), bytes.data(), bytes.size(), &width, &height,
                            &subsampling, &color_space));
  requireImageSize(width, height, where);
  if (color_space == TJCS_CMYK || color_space == TJCS_YCCK) return false;
  image.reshape(width, height, ChannelType::kUint8, 4);
  check(tjDecompress2(decoder.get(), bytes.data(), bytes.size(), image.data<uint8_t>(), width, 0,
                      height, TJPF_RGBA, TJFLAG_STOPONWARNING));
  return true;
}

}  // namespace tsdf
