#include "base/binary.h"
#include "io/image/jpeg_encoder.h"
#include "io/mesh/gltf.h"
#include "io/mesh/mesh_encoding.h"
#include "io/text/json.h"
#include "volume/mesh/mesh_measures.h"

namespace tsdf {
namespace {

/// The part of a mesh that has one material. A vertex on a seam of the texture is in it once for
/// each side.
struct Primitive {
  /// The numbers of the mesh's vertices.
  std::vector<uint32_t> vertices;
  std::vector<Uv> uvs;
  std::vector<uint32_t> indices;
};

Primitive primitiveOnPage(const Mesh& mesh, const Texture& texture, uint32_t page) {
  constexpr uint32_t kNone = UINT32_MAX;
  Primitive primitive;
  // The copies of a vertex form a list, from the latest back.
  std::vector<uint32_t> latest(mesh.vertices.size(), kNone);
  std::vector<uint32_t> earlier;
  for (size_t corner = 0; corner < 3 * mesh.triangles.size(); ++corner) {
    const Patch& patch = texture.patches[corner / 3];
    if (patch.page != page) continue;
    const uint32_t vertex = mesh.triangles[corner / 3].vertices[corner % 3];
    uint32_t copy = latest[vertex];
    while (copy != kNone && primitive.uvs[copy] != patch.corners[corner % 3]) copy = earlier[copy];
    if (copy == kNone) {
      copy = static_cast<uint32_t>(earlier.size());
      earlier.push_back(std::exchange(latest[vertex], copy));
      primitive.vertices.push_back(vertex);
      primitive.uvs.push_back(patch.corners[corner % 3]);
    }
    primitive.indices.push_back(copy);
  }
  return primitive;
}

/// Puts a GLB file together: a JSON chunk that describes the arrays in a binary one.
class GlbBuilder {
 public:
  GlbBuilder(const Mesh& mesh, const MeshEncoding& encoding)
      : mesh_(mesh), origin_m_(glbOriginM(mesh, encoding)), is_two_sided_(encoding.is_object) {
    const Json directions = {{"up", encoding.directions.up},
                             {"facing", encoding.directions.facing},
                             {"voxel_size", encoding.voxel_size_m}};
    json_ = {{"asset", {{"version", "2.0"}, {"generator", "tsdf_fuse"}, {"extras", directions}}},
             {"scene", 0}};
    add("scenes", {{"nodes", Json::array({0})}});
    add("nodes", {{"mesh", 0}, {"translation", origin_m_}});
    add("meshes", {{"primitives", Json::array()}});
  }

  void addPlain(bool colored) {
    const auto vertex_at = [&](size_t i) -> const Vertex& { return mesh_.vertices[i]; };
    Json attributes = addShape(mesh_.vertices.size(), vertex_at);
    if (colored) {
      attributes["COLOR_0"] = addAttribute("VEC3", mesh_.vertices.size(), [&](size_t i) {
        const auto linear = [&](int channel) {
          return gltf::linearLevels()[channelOf(vertex_at(i).color, channel)];
        };
        return Float3{linear(0), linear(1), linear(2)};
      });
    }
    // The default material is a metal, which looks black in most viewers.
    addPrimitive(attributes, {mesh_.triangles.data()->vertices, 3 * mesh_.triangles.size()},
                 {{"pbrMetallicRoughness", {{"metallicFactor", 0}}}});
  }

  void addTextured(const Primitive& primitive, const std::string& jpeg) {
    constexpr int kLinear = 9729;
    constexpr int kMipmapped = 9987;
    constexpr int kClamped = 33071;
    Json attributes = addShape(primitive.vertices.size(), [&](size_t i) -> const Vertex& {
      return mesh_.vertices[primitive.vertices[i]];
    });
    attributes["TEXCOORD_0"] =
        addAttribute("VEC2", primitive.uvs.size(), [&](size_t i) { return primitive.uvs[i]; });
    const size_t image =
        add("images", {{"mimeType", "image/jpeg"}, {"bufferView", addView(jpeg.size())}});
    std::ranges::copy(jpeg, lastBytes(jpeg.size()));
    json_["samplers"][0] = {{"magFilter", kLinear},
                            {"minFilter", kMipmapped},
                            {"wrapS", kClamped},
                            {"wrapT", kClamped}};
    const size_t texture = add("textures", {{"source", image}, {"sampler", 0}});
    // The photos hold the scene's own light.
    json_["extensionsUsed"][0] = "KHR_materials_unlit";
    addPrimitive(attributes, primitive.indices,
                 {{"pbrMetallicRoughness",
                   {{"baseColorTexture", {{"index", texture}}}, {"metallicFactor", 0}}},
                  {"extensions", {{"KHR_materials_unlit", Json::object()}}}});
  }

  std::string finish() && {
    data_.resize(roundUp(data_.size(), 4));
    add("buffers", {{"byteLength", data_.size()}});
    std::string json = json_.dump();
    json.resize(roundUp(json.size(), 4), ' ');
    const size_t file_bytes = 28 + json.size() + data_.size();
    if (file_bytes >> 32 != 0)
      throw InputError("the mesh is over the 4 GB that GLB holds. Decimate it, or write .ply.");
    ByteWriter head;
    head.put(gltf::kMagic, uint32_t{2}, static_cast<uint32_t>(file_bytes));
    head.put(static_cast<uint32_t>(json.size()), gltf::kJsonChunk);
    head.bytes() += json;
    head.put(static_cast<uint32_t>(data_.size()), gltf::kBinaryChunk);
    return std::move(data_.insert(0, head.bytes()));
  }

 private:
  static constexpr int kVertexBuffer = 34962;
  static constexpr int kIndexBuffer = 34963;

  /// Returns the item's number in that list.
  size_t add(const char* list, Json item) {
    json_[list].push_back(std::move(item));
    return json_[list].size() - 1;
  }

  size_t addView(size_t bytes, int target = 0) {
    Json view{{"buffer", 0}, {"byteOffset", roundUp(data_.size(), 4)}, {"byteLength", bytes}};
    if (target != 0) view["target"] = target;
    data_.resize(roundUp(data_.size(), 4) + bytes);
    return add("bufferViews", std::move(view));
  }

  char* lastBytes(size_t count) { return data_.data() + data_.size() - count; }

  template <typename ItemAt>
  size_t addAttribute(const char* type, size_t count, const ItemAt& item_at) {
    constexpr size_t kItemBytes = sizeof(decltype(item_at(0)));
    const size_t view = addView(count * kItemBytes, kVertexBuffer);
    char* first = lastBytes(count * kItemBytes);
    parallelFor(count, 1 << 14, [&](size_t i) { put(first + i * kItemBytes, item_at(i)); });
    return add(
        "accessors",
        {{"bufferView", view}, {"componentType", gltf::kFloat}, {"count", count}, {"type", type}});
  }

  template <typename VertexAt>
  Json addShape(size_t count, const VertexAt& vertex_at) {
    const auto position_at = [&](size_t i) {
      return Double3(vertex_at(i).position_m - origin_m_).as<float>();
    };
    const size_t positions = addAttribute("VEC3", count, position_at);
    Bounds bounds;
    for (size_t i = 0; i < count; ++i) bounds.take(Float3(position_at(i)).as<double>());
    json_["accessors"][positions]["min"] = bounds.min_m;
    json_["accessors"][positions]["max"] = bounds.max_m;
    return {{"POSITION", positions},
            {"NORMAL", addAttribute("VEC3", count, [&](size_t i) { return vertex_at(i).normal; })}};
  }

  void addPrimitive(const Json& attributes, std::span<const uint32_t> indices, Json material) {
    const size_t view = addView(indices.size_bytes(), kIndexBuffer);
    std::memcpy(lastBytes(indices.size_bytes()), indices.data(), indices.size_bytes());
    Json primitive{{"attributes", attributes}};
    primitive["indices"] = add("accessors", {{"bufferView", view},
                                             {"componentType", gltf::kUnsignedInt},
                                             {"count", indices.size()},
                                             {"type", "SCALAR"}});
    if (is_two_sided_) material["doubleSided"] = true;
    primitive["material"] = add("materials", std::move(material));
    json_["meshes"][0]["primitives"].push_back(std::move(primitive));
  }

  const Mesh& mesh_;
  Double3 origin_m_;
  bool is_two_sided_;
  Json json_;
  std::string data_;
};

}  // namespace

Double3 glbOriginM(const Mesh& mesh, const MeshEncoding& encoding) {
  // Positions must be floats, but the node's translation is text.
  return encoding.in_doubles ? boundsOf(mesh).centre() : Double3{};
}

std::string encodeGlb(const Mesh& mesh, const MeshEncoding& encoding) {
  GlbBuilder glb(mesh, encoding);
  if (!encoding.texture) glb.addPlain(encoding.colored);
  for (uint32_t page = 0; encoding.texture && page < encoding.texture->pages.size(); ++page)
    glb.addTextured(primitiveOnPage(mesh, *encoding.texture, page),
                    encodeJpeg(encoding.texture->pages[page]));
  return std::move(glb).finish();
}

void writeGlb(OutputFile& file, const Mesh& mesh, const MeshEncoding& encoding) {
  file.write(encodeGlb(mesh, encoding));
}

}  // namespace tsdf
