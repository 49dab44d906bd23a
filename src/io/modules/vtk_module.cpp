#include <vtkCellArray.h>
#include <vtkFloatArray.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkPoints.h>
#include <vtkPolyData.h>
#include <vtkUnsignedCharArray.h>
#include <vtkXMLPolyDataWriter.h>

#include "io/modules.h"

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

class Formats final : public VtkFormats {
 public:
  [[nodiscard]] std::string encodeVtp(const Mesh& mesh, bool colored,
                                      bool in_doubles) const override {
    return encode(vtkNew<vtkXMLPolyDataWriter>(), toPolyData(mesh, colored, in_doubles));
  }
};

}  // namespace
}  // namespace tsdf

const tsdf::Interface* tsdfModule() {
  static const tsdf::Formats formats;
  return &formats;
}
