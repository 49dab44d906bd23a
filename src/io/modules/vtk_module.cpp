#include <vtkCellArray.h>
#include <vtkDoubleArray.h>
#include <vtkFieldData.h>
#include <vtkFloatArray.h>
#include <vtkIdList.h>
#include <vtkImageData.h>
#include <vtkLogger.h>
#include <vtkMatrix3x3.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkPoints.h>
#include <vtkPolyData.h>
#include <vtkStringOutputWindow.h>
#include <vtkUnsignedCharArray.h>
#include <vtkXMLImageDataReader.h>
#include <vtkXMLImageDataWriter.h>
#include <vtkXMLPolyDataReader.h>
#include <vtkXMLPolyDataWriter.h>

#include "io/module_loader.h"
#include "io/modules/triangulator.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace {

vtkSmartPointer<vtkPolyData> toPolyData(const Mesh& mesh, bool colored, bool in_doubles) {
  vtkNew<vtkPoints> points;
  points->SetDataType(in_doubles ? VTK_DOUBLE : VTK_FLOAT);
  vtkNew<vtkFloatArray> normals;
  normals->SetName("Normals");
  normals->SetNumberOfComponents(3);
  vtkNew<vtkUnsignedCharArray> colors;
  colors->SetName("RGB");
  colors->SetNumberOfComponents(3);
  for (const Vertex& vertex : mesh.vertices) {
    points->InsertNextPoint(vertex.position_m.x, vertex.position_m.y, vertex.position_m.z);
    normals->InsertNextTuple3(vertex.normal.x, vertex.normal.y, vertex.normal.z);
    colors->InsertNextTuple3(channelOf(vertex.color, 0), channelOf(vertex.color, 1),
                             channelOf(vertex.color, 2));
  }
  vtkNew<vtkCellArray> triangles;
  for (const auto& [corners] : mesh.triangles) {
    triangles->InsertNextCell({corners[0], corners[1], corners[2]});
  }
  auto surface = vtkSmartPointer<vtkPolyData>::New();
  surface->SetPoints(points);
  surface->SetPolys(triangles);
  surface->GetPointData()->SetNormals(normals);
  if (colored) surface->GetPointData()->SetScalars(colors);
  return surface;
}

std::string encode(vtkXMLWriter* writer, vtkDataObject* data) {
  writer->SetInputData(data);
  writer->SetHeaderTypeToUInt64();
  // Inline base64 keeps the file valid XML, which raw appended data does not.
  writer->SetDataModeToBinary();
  writer->SetCompressionLevel(1);
  writer->WriteToOutputStringOn();
  // Writing to a string fails only for want of memory.
  if (writer->Write() == 0) throw std::bad_alloc();
  return writer->GetOutputString();
}

/// The result points into the grid.
vtkSmartPointer<vtkImageData> toImageData(const DenseGrid& grid, const std::string& name) {
  auto image = vtkSmartPointer<vtkImageData>::New();
  image->SetDimensions(grid.size.x, grid.size.y, grid.size.z);
  image->SetOrigin(grid.origin_m.x, grid.origin_m.y, grid.origin_m.z);
  image->SetSpacing(grid.voxel_size_m, grid.voxel_size_m, grid.voxel_size_m);
  const auto add = [&](const char* array_name, const Array<float>& values) {
    vtkNew<vtkFloatArray> array;
    array->SetName(array_name);
    array->SetArray(const_cast<float*>(values.data()), static_cast<vtkIdType>(values.size()), 1);
    image->GetPointData()->AddArray(array);
  };
  add(name.c_str(), grid.distances_m);
  if (!grid.weights.empty()) add("weight", grid.weights);
  image->GetPointData()->SetActiveScalars(name.c_str());
  vtkNew<vtkDoubleArray> truncation;
  truncation->SetName("truncation");
  truncation->InsertNextValue(grid.truncation_m);
  image->GetFieldData()->AddArray(truncation);
  return image;
}

/// VTK's readers report trouble in a window of messages, and carry on.
void decode(vtkXMLReader* reader, const std::string& bytes, const std::string& where) {
  const vtkNew<vtkStringOutputWindow> messages;
  vtkLogger::SetStderrVerbosity(vtkLogger::VERBOSITY_OFF);
  vtkOutputWindow::SetInstance(messages);
  reader->ReadFromInputStringOn();
  reader->SetInputString(bytes);
  reader->Update();
  vtkOutputWindow::SetInstance(nullptr);
  if (messages->GetOutput().empty() && reader->GetErrorCode() == 0) return;
  throw InputError(where +
                   ": VTK cannot read it: it is damaged, cut off, or not of the kind that its "
                   "extension says. Write it again.");
}

void addCells(vtkCellArray* cells, Triangulator::Shape shape, Mesh& mesh) {
  Triangulator faces(mesh.triangles);
  const vtkNew<vtkIdList> corners;
  for (cells->InitTraversal(); cells->GetNextCell(corners) != 0;) {
    faces.start(shape);
    for (vtkIdType i = 0; i < corners->GetNumberOfIds(); ++i)
      faces.addCorner(static_cast<uint32_t>(corners->GetId(i)));
  }
}

Mesh toMesh(vtkPolyData* surface) {
  Mesh mesh;
  for (vtkIdType i = 0; i < surface->GetNumberOfPoints(); ++i) {
    const double* point = surface->GetPoint(i);
    mesh.vertices.push_back({{point[0], point[1], point[2]}, {}, kUncoloredSurface});
  }
  addCells(surface->GetPolys(), Triangulator::Shape::kPolygon, mesh);
  addCells(surface->GetStrips(), Triangulator::Shape::kStrip, mesh);
  return mesh;
}

DenseGrid toGrid(vtkImageData* image, const std::string& where) {
  const double* spacing = image->GetSpacing();
  if (spacing[0] != spacing[1] || spacing[0] != spacing[2] ||
      !image->GetDirectionMatrix()->IsIdentity()) {
    throw InputError(where + ": its voxels are not cubes along the axes. Resample it so.");
  }
  vtkPointData* arrays = image->GetPointData();
  vtkDataArray* distances =
      arrays->GetNumberOfArrays() == 1 ? arrays->GetArray(0) : arrays->GetArray("tsdf");
  if (distances == nullptr || distances->GetNumberOfComponents() != 1) {
    throw InputError(where + ": it has no scalar point array called tsdf. Name the distances so.");
  }
  const int* size = image->GetDimensions();
  const int* extent = image->GetExtent();
  const double* origin = image->GetOrigin();
  DenseGrid grid;
  grid.size = {size[0], size[1], size[2]};
  grid.voxel_size_m = spacing[0];
  grid.origin_m = Double3{origin[0], origin[1], origin[2]} +
                  Int3{extent[0], extent[2], extent[4]}.as<double>() * spacing[0];
  const auto copy = [](vtkDataArray* from, Array<float>& to) {
    to.resize(from != nullptr ? from->GetNumberOfTuples() : 0);
    for (size_t i = 0; i < to.size(); ++i) {
      to[i] = static_cast<float>(from->GetComponent(static_cast<vtkIdType>(i), 0));
    }
  };
  copy(distances, grid.distances_m);
  copy(arrays->GetArray("weight"), grid.weights);
  vtkDataArray* truncation = image->GetFieldData()->GetArray("truncation");
  if (truncation != nullptr && truncation->GetNumberOfValues() == 1) {
    grid.truncation_m = truncation->GetComponent(0, 0);
  }
  return grid;
}

class Formats final : public VtkFormats {
 public:
  [[nodiscard]] std::string encodeVtp(const Mesh& mesh, bool colored,
                                      bool in_doubles) const override {
    return encode(vtkNew<vtkXMLPolyDataWriter>(), toPolyData(mesh, colored, in_doubles));
  }

  [[nodiscard]] std::string encodeVti(const DenseGrid& grid,
                                      const std::string& name) const override {
    return encode(vtkNew<vtkXMLImageDataWriter>(), toImageData(grid, name));
  }

  [[nodiscard]] Mesh decodeVtp(const std::string& bytes, const std::string& where) const override {
    const vtkNew<vtkXMLPolyDataReader> reader;
    decode(reader, bytes, where);
    return toMesh(reader->GetOutput());
  }

  [[nodiscard]] DenseGrid decodeVti(const std::string& bytes,
                                    const std::string& where) const override {
    const vtkNew<vtkXMLImageDataReader> reader;
    decode(reader, bytes, where);
    return toGrid(reader->GetOutput(), where);
  }
};

}  // namespace
}  // namespace tsdf

const tsdf::Interface* tsdfModule() {
  static const tsdf::Formats formats;
  return &formats;
}
