#include <pcl/PCLPointCloud2.h>
#include <pcl/console/print.h>
#include <pcl/io/pcd_io.h>

#include <cstring>

#include "io/module_loader.h"

namespace tsdf {
namespace {

template <typename Stored>
bool copyField(const pcl::PCLPointCloud2& cloud, size_t offset, std::vector<double>& column) {
  column.resize(size_t{cloud.width} * cloud.height);
  if (offset + sizeof(Stored) > cloud.point_step ||
      cloud.data.size() < column.size() * cloud.point_step)
    return false;
  for (size_t point = 0; point < column.size(); ++point) {
    Stored value;
    std::memcpy(&value, &cloud.data[point * cloud.point_step + offset], sizeof value);
    column[point] = static_cast<double>(value);
  }
  return true;
}

bool copyField(const pcl::PCLPointCloud2& cloud, const pcl::PCLPointField& field,
               std::vector<double>& column) {
  // The copiers are in the order of PCL's type codes, which start at 1.
  bool (*const copiers[])(const pcl::PCLPointCloud2&, size_t, std::vector<double>&) = {
      copyField<int8_t>,  copyField<uint8_t>,  copyField<int16_t>, copyField<uint16_t>,
      copyField<int32_t>, copyField<uint32_t>, copyField<float>,   copyField<double>,
      copyField<int64_t>, copyField<uint64_t>};
  if (lowerCase(field.name).starts_with("rgb"))
    return copyField<uint32_t>(cloud, field.offset, column);
  return field.datatype >= 1 && field.datatype <= std::size(copiers) &&
         copiers[field.datatype - 1](cloud, field.offset, column);
}

class PclFormats final : public CloudFormats {
 public:
  PclFormats() { pcl::console::setVerbosityLevel(pcl::console::L_ALWAYS); }

  [[nodiscard]] std::string readPcd(const Path& path, CloudColumns& columns) const override {
    pcl::PCLPointCloud2 cloud;
    if (pcl::PCDReader().read(path.string(), cloud) != 0) return "it does not match its header";
    for (const pcl::PCLPointField& field : cloud.fields) {
      const auto column = columns.find(lowerCase(field.name));
      if (column != columns.end() && !copyField(cloud, field, column->second)) {
        return "the field " + field.name + " cannot be read";
      }
    }
    return {};
  }
};

}  // namespace
}  // namespace tsdf

const tsdf::Interface* tsdfModule() {
  static const tsdf::PclFormats formats;
  return &formats;
}
