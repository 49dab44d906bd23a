#include <laszip/laszip_api.h>

#include "io/module_loader.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

void release(laszip_POINTER reader) {
  laszip_close_reader(reader);
  laszip_destroy(reader);
}

class Laz final : public LazFormat {
 public:
  void forEachPoint(const Path& path, uint64_t count, const Visitor& visit) const override {
    laszip_POINTER reader = nullptr;
    if (laszip_create(&reader) != 0) throw std::bad_alloc();
    const std::unique_ptr<void, decltype(&release)> owner(reader, release);
    const auto check = [&](laszip_I32 status) {
      if (status == 0) return;
      laszip_CHAR* reason = nullptr;
      laszip_get_error(reader, &reason);
      throw InputError(concat(path, ": the file is damaged or cut off (",
                              reason != nullptr ? reason : "no reason given",
                              "). Copy or export it again."));
    };
    laszip_BOOL is_compressed = 0;
    laszip_point* point = nullptr;
    check(laszip_open_reader(reader, toText(path).c_str(), &is_compressed));
    check(laszip_get_point_pointer(reader, &point));
    for (uint64_t i = 0; i < count; ++i) {
      check(laszip_read_point(reader));
      visit(
          {{point->X, point->Y, point->Z},
           {point->rgb[0], point->rgb[1], point->rgb[2]},
           point->extended_point_type != 0 ? point->extended_classification : point->classification,
           point->withheld_flag != 0});
    }
  }
};

}  // namespace
}  // namespace tsdf

const tsdf::Interface* tsdfModule() {
  static const tsdf::Laz laz;
  return &laz;
}
