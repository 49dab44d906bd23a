#include "io/layouts/stack_files.h"

#include "io/image/image_file.h"
#include "io/module_loader.h"
#include "io/text/heading.h"

namespace tsdf {
namespace {

bool isArrayAmong(const std::string& file, std::string_view names) {
  return isAmong(lowerCase(toText(pathOf(file).stem())), names);
}

/// Returns the height and width of colour images, which PyTorch has with channels first.
std::pair<int64_t, int64_t> stackedColorSize(const NpyHeader& array) {
  const auto sides = std::span(array.shape).last(3);
  return sides[2] == 3 ? std::pair(sides[0], sides[1]) : std::pair(sides[1], sides[2]);
}

void takeStackedValues(const NpyArray& array, Image& image) {
  const bool fits_16_bits = array.kind != 'f' && array.kind != 'i' && array.item_bytes <= 2;
  image.reshape(static_cast<int>(array.shape[1]), static_cast<int>(array.shape[0]),
                fits_16_bits ? ChannelType::kUint16 : ChannelType::kFloat32, 1);
  for (size_t pixel = 0; pixel < image.pixels(); ++pixel)
    image.setValue(pixel, static_cast<float>(array.inRowOrder(pixel)));
}

void takeStackedColors(const NpyArray& array, Image& image) {
  const auto [height, width] = stackedColorSize(array);
  image.reshape(static_cast<int>(width), static_cast<int>(height), ChannelType::kUint8, 4);
  // Floats run to 1, unless they are levels that were only cast.
  bool runs_to_one = array.kind == 'f';
  for (size_t i = 0; i < array.count() && runs_to_one; ++i) runs_to_one = !(array.at(i) >= 2);
  for (size_t pixel = 0; pixel < image.pixels(); ++pixel) {
    const auto level = [&](size_t channel) {
      const size_t index =
          array.shape.back() == 3 ? 3 * pixel + channel : channel * image.pixels() + pixel;
      const double value = (runs_to_one ? 255 : 1) * array.inRowOrder(index);
      return static_cast<uint32_t>(value > 0 ? std::min(value, 255.0) + 0.5 : 0);
    };
    image.data<Rgba>()[pixel] = makeRgba(level(0), level(1), level(2));
  }
}

}  // namespace

void refuseShape(const ArrayFile& array, std::string_view wanted) {
  std::vector<std::string> sides;
  sides.reserve(array.header().shape.size());
  for (const int64_t side : array.header().shape) sides.push_back(toText(side));
  throw InputError(concat(array.path(), ": the array's shape is (", join(sides, ", "),
                          "). Save it as ", wanted, "."));
}

StackFiles::StackFiles(Path path, Path scratch)
    : path_(std::move(path)), scratch_(std::move(scratch)) {
  if (extensionOf(path_) == ".npz" && !std::filesystem::is_directory(path_))
    zip_ = zipArchives().open(path_);
  if (zip_) names_ = zip_->names();
  for (const Path& file : Folder(path_).filesEnding({".npy"}))
    names_.push_back(toText(file.filename()));
  unused_ = names_;
}

bool StackFiles::has(std::string_view names) const {
  return std::ranges::any_of(names_,
                             [&](const std::string& name) { return isArrayAmong(name, names); });
}

std::string StackFiles::unusedNames() const {
  constexpr size_t kMostShown = 12;
  std::vector<std::string> shown = unused_;
  if (shown.size() <= kMostShown) return join(shown, ", ");
  shown.resize(kMostShown);
  return concat(join(shown, ", "), " and ", groupedText(unused_.size() - kMostShown), " more");
}

ArrayFile* StackFiles::find(Names lists) {
  for (const std::string_view names : lists) {
    std::vector<std::string> found = names_;
    std::erase_if(found, [&](const std::string& name) { return !isArrayAmong(name, names); });
    if (found.empty()) continue;
    if (found.size() > 1)
      throw InputError(
          concat(path_, ": the arrays ", join(found, " and "), " would mean the same. Keep one."));
    std::erase(unused_, found[0]);
    const Path file = path_ / pathOf(found[0]).filename();
    return &found_.emplace(file, zip_ ? ArrayFile(zip_, found[0], file) : ArrayFile(file))
                .first->second;
  }
  return nullptr;
}

std::vector<Path> StackFiles::openImages(ArrayFile& array, size_t frames, ImageRole role) {
  const std::vector<int64_t>& shape = array.header().shape;
  const bool is_color = role == ImageRole::kColor;
  if (shape.size() != (is_color ? 3U : 2U) + (frames > 1 ? 1 : 0) ||
      (frames > 1 && std::cmp_not_equal(shape[0], frames)) ||
      (is_color && shape.back() != 3 && shape[shape.size() - 3] != 3))
    refuseShape(array, concat("(", frames, ", height, width", is_color ? ", 3)" : ")"));
  const auto [height, width] = is_color ? stackedColorSize(array.header())
                                        : std::pair(shape[shape.size() - 2], shape.back());
  requireImageSize(width, height, toText(array.path()));
  array.open(frames, scratch_);
  std::vector<Path> images(frames);
  for (size_t i = 0; i < frames; ++i) images[i] = array.path() / numberedName(i);
  return images;
}

std::string StackFiles::readLines(ArrayFile& array, size_t frames, std::string_view wanted) {
  constexpr double kMostNumbersOfFrame = 17;
  if (!(array.header().items() <= kMostNumbersOfFrame * static_cast<double>(frames)))
    refuseShape(array, wanted);
  array.open(1, scratch_);
  Bytes bytes;
  return linesOf(array.read(0, bytes));
}

void StackFiles::read(const Path& file, ImageRole role, Image& image) const {
  const auto found = found_.find(file.parent_path());
  if (found == found_.end()) return FrameFiles::read(file, role, image);
  Bytes bytes;
  const NpyArray slice = found->second.read(numberInName(file).value_or(0), bytes);
  (role == ImageRole::kColor ? takeStackedColors : takeStackedValues)(slice, image);
}

std::vector<Path> StackFiles::containers() const {
  if (zip_) return {path_};
  std::vector<Path> files;
  files.reserve(found_.size());
  for (const auto& [file, array] : found_) files.push_back(file);
  return files;
}

}  // namespace tsdf
