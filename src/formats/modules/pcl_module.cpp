#include <pcl/PCLPointCloud2.h>
#include <pcl/console/print.h>
#include <pcl/io/pcd_io.h>
#include <pcl/io/ply/ply_parser.h>

#include <cstring>

#include "formats/module_loader.h"
#include "formats/modules/triangulator.h"

namespace tsdf {
namespace {

using Parser = pcl::io::ply::ply_parser;
using Shape = Triangulator::Shape;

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

/// Listens to PCL's PLY parser. Its PLYReader, one layer up, aborts on colours in another order
/// than red, green, blue, and misreads signed ones.
class PlyListener {
 public:
  PlyListener(CloudColumns& columns, Array<Triangle>* triangles) : columns_(columns) {
    if (triangles != nullptr) faces_ = std::make_unique<Triangulator>(*triangles);
    listenFor<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, float, double>();
    parser_.scalar_property_definition_callbacks(scalars_);
    parser_.list_property_definition_callbacks(lists_);
    parser_.error_callback(
        [this](size_t /*line*/, const std::string& message) { error_ = message; });
    parser_.element_definition_callback([](const std::string& /*name*/, size_t /*count*/) {
      return Parser::element_callbacks_type([] {}, [] {});
    });
    parser_.end_header_callback([] { return true; });
  }

  std::string parse(const Path& path) {
    if (parser_.parse(path.string())) return {};
    return error_.empty() ? "it does not match its header" : error_;
  }

 private:
  template <typename... Scalars>
  void listenFor() {
    (listenForScalar<Scalars>(), ...);
    (listenForList<uint8_t, Scalars>(), ...);
    (listenForList<uint16_t, Scalars>(), ...);
    (listenForList<uint32_t, Scalars>(), ...);
  }

  template <typename Scalar>
  void listenForScalar() {
    Parser::at<Scalar>(scalars_) = [this](const std::string& element, const std::string& name) {
      const auto column = element == "vertex" ? columns_.find(lowerCase(name)) : columns_.end();
      std::vector<double>* values = column != columns_.end() ? &column->second : nullptr;
      return [values](Scalar value) {
        if (values != nullptr) values->push_back(static_cast<double>(value));
      };
    };
  }

  template <typename Size, typename Scalar>
  void listenForList() {
    Parser::at<Size, Scalar>(lists_) = [this](const std::string& element, const std::string& name) {
      const bool wanted =
          faces_ && (element == "face" || element == "tristrips") && name.starts_with("vertex_ind");
      const Shape shape = element == "face" ? Shape::kPolygon : Shape::kStrip;
      return std::tuple<std::function<void(Size)>, std::function<void(Scalar)>,
                        std::function<void()>>(
          [this, wanted, shape](Size /*count*/) {
            if (wanted) faces_->start(shape);
          },
          [this, wanted, shape](Scalar vertex) {
            if (wanted) addCorner(shape, static_cast<double>(vertex));
          },
          [] {});
    };
  }

  void addCorner(Shape shape, double vertex) {
    // One list may hold many strips, with -1 between them.
    if (shape == Shape::kStrip && (vertex == -1 || vertex == UINT32_MAX)) {
      faces_->start(shape);
    } else {
      faces_->addCorner(vertex >= 0 && vertex < UINT32_MAX ? static_cast<uint32_t>(vertex)
                                                           : UINT32_MAX);
    }
  }

  CloudColumns& columns_;
  /// Null if no triangles are wanted.
  std::unique_ptr<Triangulator> faces_;
  Parser parser_;
  Parser::scalar_property_definition_callbacks_type scalars_;
  Parser::list_property_definition_callbacks_type lists_;
  std::string error_;
};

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

  [[nodiscard]] std::string readPly(const Path& path, CloudColumns& columns,
                                    Array<Triangle>* triangles) const override {
    return PlyListener(columns, triangles).parse(path);
  }
};

}  // namespace
}  // namespace tsdf

const tsdf::Interface* tsdfModule() {
  static const tsdf::PclFormats formats;
  return &formats;
}
