#include "io/mesh/obj_materials.h"

#include <algorithm>

#include "io/image/jpeg_encoder.h"

namespace tsdf {
namespace fs = std::filesystem;
namespace {

std::string materialOf(size_t page) {
  return concat("newmtl page", page, "\nKa 1 1 1\nKd 1 1 1\nKs 0 0 0\nillum 1\nmap_Kd ");
}

/// Readers end a name at a blank or at a comment's mark, and take a dash at its start for an
/// option.
std::string readableStemOf(const Path& obj_file) {
  std::string stem = toText(obj_file.stem());
  std::ranges::replace_if(
      stem, [](uint8_t letter) { return letter <= ' ' || letter == '#' || letter == '\\'; }, '_');
  if (stem.starts_with('-')) stem[0] = '_';
  return stem;
}

bool usesLibrary(const Path& obj_file, const Path& library) {
  const std::string start = startOf(obj_file);
  const std::string line = concat("mtllib ", library.filename());
  return start.find(line + "\n") != std::string::npos ||
         start.find(line + "\r") != std::string::npos;
}

}  // namespace

ObjMaterials::ObjMaterials(const Path& obj_file)
    : folder_(obj_file.parent_path()), stem_(readableStemOf(obj_file)) {
  for (int number = 2; !areFreeFor(obj_file); ++number)
    stem_ = concat(readableStemOf(obj_file), "-", number);
}

Path ObjMaterials::libraryPath() const { return folder_ / pathOf(stem_ + ".mtl"); }

Path ObjMaterials::pagePath(size_t page) const {
  return folder_ / pathOf(concat(stem_, "-texture-", page, ".jpg"));
}

bool ObjMaterials::areFreeFor(const Path& obj_file) const {
  std::error_code error;
  const Path library = libraryPath();
  if (!fs::exists(library, error)) return !fs::exists(pagePath(1), error);
  if (!startOf(library).starts_with(materialOf(1))) return false;
  return std::ranges::none_of(
      fs::directory_iterator(fs::absolute(library).parent_path(), error), [&](const Path& other) {
        return extensionOf(other) == ".obj" && !fs::equivalent(other, obj_file, error) &&
               usesLibrary(other, library);
      });
}

std::vector<Output> ObjMaterials::outputs() const {
  Output pages(pagePath(1));
  pages.is_series = true;
  // With no earlier library, a file that is named like a page belongs to someone else.
  if (std::error_code error; !fs::exists(libraryPath(), error))
    pages.kind = {"a page of that model's texture"};
  return {Output(libraryPath()), pages};
}

size_t ObjMaterials::earlierPages() const {
  const std::string earlier = startOf(libraryPath());
  size_t pages = 0;
  while (earlier.find(concat(" ", pagePath(pages + 1).filename(), "\n")) != std::string::npos)
    ++pages;
  return pages;
}

void ObjMaterials::write(const Texture& texture, std::list<OutputFile>& files) const {
  std::string materials;
  for (size_t page = 1; page <= texture.pages.size(); ++page) {
    files.emplace_back(pagePath(page)).write(encodeJpeg(texture.pages[page - 1]));
    materials += concat(materialOf(page), pagePath(page).filename(), "\n");
  }
  files.emplace_back(libraryPath()).write(materials);
}

}  // namespace tsdf
