// What depth networks write: one .npz, or a folder of .npy files, with all frames stacked in each
// array.

#include "base/binary.h"
#include "datasets/layouts/layouts.h"
#include "formats/image/image_file.h"
#include "formats/module_loader.h"
#include "formats/npy_array.h"
#include "formats/text/heading.h"

namespace tsdf {
namespace {

constexpr std::string_view kDepthArrays = "depth depths depth_map depth_maps";
constexpr std::string_view kConfidenceArrays =
    "depth_conf depth_confidence conf confs confidence confidences";
constexpr std::string_view kColorArrays = "images image rgb rgbs colors";
constexpr std::string_view kMaskArrays = "mask masks";
constexpr std::string_view kIntrinsicsArrays = "intrinsic intrinsics k ks camera_intrinsics";
constexpr std::string_view kPoseArrays =
    "pose poses camera_poses c2w c2ws cam_c2w cam2world cams2world";
/// These take the world to the camera.
constexpr std::string_view kExtrinsicsArrays = "extrinsic extrinsics w2c w2cs world2cam";

/// An array and its bytes. Axes of length 1 do not count.
struct Stack {
  Stack(std::string content, Path stack_path)
      : bytes(std::move(content)),
        path(std::move(stack_path)),
        array(bytesOf(bytes), concat(path, ": the array"), [](const NpyArray& /*any*/) {}) {
    std::erase(array.shape, 1);
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    std::vector<std::string> sides;
    sides.reserve(array.shape.size());
    for (const int64_t side : array.shape) sides.push_back(toText(side));
    throw InputError(
        concat(path, ": the array's shape is (", join(sides, ", "), "). Save it as ", wanted, "."));
  }

  std::string bytes;
  Path path;
  NpyArray array;
};

class Stacks final : public FrameFiles {
 public:
  explicit Stacks(Path path) : path_(std::move(path)) {
    if (extensionOf(path_) == ".npz" && !std::filesystem::is_directory(path_))
      zip_ = zipArchives().open(path_);
    if (zip_) names_ = zip_->names();
    for (const Path& file : Folder(path_).filesEnding({".npy"}))
      names_.push_back(toText(file.filename()));
  }

  /// The file of the array that has one of the names, or an empty path.
  [[nodiscard]] Path find(std::string_view names) const {
    std::vector<std::string> found = names_;
    std::erase_if(found, [&](const std::string& name) {
      return !isAmong(lowerCase(toText(pathOf(name).stem())), names);
    });
    if (found.size() > 1)
      throw InputError(
          concat(path_, ": the arrays ", join(found, " and "), " would mean the same. Keep one."));
    return found.empty() ? Path() : path_ / pathOf(found[0]);
  }

  /// Reads such an array into memory. Returns null if there is none.
  const Stack* load(std::string_view names) {
    const Path file = find(names);
    if (file.empty()) return nullptr;
    std::string content = zip_ ? zip_->read(toText(file.filename()))
                               : std::string(textOf(readFile(file, UINT64_MAX)));
    return &loaded_.try_emplace(file, std::move(content), file).first->second;
  }

  [[nodiscard]] bool isArchive() const { return zip_ != nullptr; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  [[nodiscard]] std::vector<Path> containers() const override {
    if (zip_) return {path_};
    std::vector<Path> files;
    files.reserve(loaded_.size());
    for (const auto& [file, stack] : loaded_) files.push_back(file);
    return files;
  }

  using FrameFiles::read;
  void read(const Path& file, ImageRole role, Image& image) const override {
    const auto found = loaded_.find(file.parent_path());
    if (found == loaded_.end()) return FrameFiles::read(file, role, image);
    (role == ImageRole::kColor ? readColors : readValues)(found->second.array,
                                                          numberInName(file).value_or(0), image);
  }

  /// Returns the height and width of a stack of colour images, which PyTorch has with channels
  /// first.
  static std::pair<int64_t, int64_t> colorSize(const NpyArray& array) {
    const auto sides = std::span(array.shape).last(3);
    return sides[2] == 3 ? std::pair(sides[0], sides[1]) : std::pair(sides[1], sides[2]);
  }

 private:
  static void readValues(const NpyArray& array, size_t frame, Image& image) {
    const auto sides = std::span(array.shape).last(2);
    const bool fits_16_bits = array.kind != 'f' && array.kind != 'i' && array.item_bytes <= 2;
    image.reshape(static_cast<int>(sides[1]), static_cast<int>(sides[0]),
                  fits_16_bits ? ChannelType::kUint16 : ChannelType::kFloat32, 1);
    for (size_t pixel = 0; pixel < image.pixels(); ++pixel)
      image.setValue(pixel, static_cast<float>(array.inRowOrder(frame * image.pixels() + pixel)));
  }

  static void readColors(const NpyArray& array, size_t frame, Image& image) {
    const auto [height, width] = colorSize(array);
    image.reshape(static_cast<int>(width), static_cast<int>(height), ChannelType::kUint8, 4);
    std::vector<double> values(3 * image.pixels());
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = array.inRowOrder(frame * values.size() + i);
    // Floats run to 1, unless they are levels that were only cast.
    const double scale = array.kind == 'f' && std::ranges::max(values) < 2 ? 255 : 1;
    for (size_t pixel = 0; pixel < image.pixels(); ++pixel) {
      const auto level = [&](size_t channel) {
        const double value =
            scale * values[array.shape.back() == 3 ? 3 * pixel + channel
                                                   : channel * image.pixels() + pixel];
        return static_cast<uint32_t>(value > 0 ? std::min(value, 255.0) + 0.5 : 0);
      };
      image.data<Rgba>()[pixel] = makeRgba(level(0), level(1), level(2));
    }
  }

  Path path_;
  std::unique_ptr<ZipFile> zip_;
  std::vector<std::string> names_;
  std::map<Path, Stack> loaded_;
};

/// Names each frame's image in the stack, whose images have `image_axes` axes.
void attachStack(const Stack* stack, size_t image_axes, Path FrameSource::* role,
                 Dataset& dataset) {
  if (stack == nullptr) return;
  const std::vector<int64_t>& shape = stack->array.shape;
  const size_t frames = dataset.frames.size();
  const bool is_color = image_axes == 3;
  if (shape.size() != image_axes + (frames > 1 ? 1 : 0) ||
      (frames > 1 && std::cmp_not_equal(shape[0], frames)) ||
      (is_color && shape.back() != 3 && shape[shape.size() - 3] != 3))
    stack->refuse(concat("(", frames, ", height, width", is_color ? ", 3)" : ")"));
  const auto [height, width] =
      is_color ? Stacks::colorSize(stack->array) : std::pair(shape[shape.size() - 2], shape.back());
  requireImageSize(width, height, toText(stack->path));
  for (size_t i = 0; i < frames; ++i) dataset.frames[i].*role = stack->path / numberedName(i);
}

void attachStackedCameras(const Stack& stack, Dataset& dataset) {
  const std::string text = linesOf(stack.array);
  const std::vector<double> numbers = Table(text, toText(stack.path)).allNumbers();
  const std::vector<int64_t>& shape = stack.array.shape;
  if (shape.size() < 3 &&
      (shape.size() < 2 || std::cmp_not_equal(shape[0], dataset.frames.size()) || shape[1] != 4 ||
       numbers[1] == 0)) {
    const Camera camera = cameraOf(Table(text, toText(stack.path)));
    for (FrameSource& frame : dataset.frames) frame.camera = camera;
    return;
  }
  if (std::cmp_not_equal(shape[0], dataset.frames.size()) || shape.size() > 3)
    stack.refuse(concat("(", dataset.frames.size(), ", 3, 3)"));
  const Table table(text, toText(stack.path));
  for (size_t i = 0; i < dataset.frames.size(); ++i)
    dataset.frames[i].camera =
        cameraOf(Table(table.rows().at(i).text, concat(stack.path, ", frame ", i)));
}

void attachStackedPoses(Stacks& stacks, const DatasetOptions& options, Dataset& dataset) {
  const Stack* forward = options.poses ? nullptr : stacks.load(kPoseArrays);
  const Stack* stack =
      forward != nullptr || options.poses ? forward : stacks.load(kExtrinsicsArrays);
  if (stack == nullptr) {
    if (dataset.frames.size() == 1 && !options.poses) return;
    return pairWithPoseFile(
        dataset, {}, concat(dataset.path, ": no array is called poses or extrinsics."), options);
  }
  Trajectory trajectory = parseTrajectory(Table(linesOf(stack->array), toText(stack->path)));
  if (trajectory.poses.size() != dataset.frames.size())
    stack->refuse(concat("(", dataset.frames.size(), ", 4, 4)"));
  if (forward == nullptr) {
    for (ListedPose& listed : trajectory.poses) listed.pose = listed.pose.inverse();
    dataset.notes.emplace_back("extrinsics taken as world-to-camera");
  }
  pairWithPoses(dataset, std::move(trajectory), options);
}

/// A confidence that is a probability would all be below the default threshold.
void attachStackedConfidence(const Stack* stack, const DatasetOptions& options, Dataset& dataset) {
  if (stack == nullptr) return;
  bool passes_one = false;
  for (size_t i = 0; i < stack->array.count() && !passes_one; ++i)
    passes_one = stack->array.at(i) > 1;
  if (passes_one || options.min_confidence < 1)
    return attachStack(stack, 2, &FrameSource::confidence, dataset);
  dataset.notes.emplace_back("the confidence is at most 1, and unused (see --min-confidence)");
}

}  // namespace

std::optional<Dataset> readArrayStacks(const Path& path, const DatasetOptions& options) {
  const auto stacks = std::make_shared<Stacks>(path);
  const Stack* depth = stacks->load(kDepthArrays);
  if (depth == nullptr && stacks->isArchive()) {
    throw InputError(concat(path, ": no array in it is called depth; it has ",
                            join(stacks->names(), ", "),
                            ". Save depth, intrinsics and poses with numpy.savez."));
  }
  // One image in a folder is a folder of depth images.
  if (depth == nullptr || (!stacks->isArchive() && depth->array.shape.size() < 3))
    return std::nullopt;
  if (depth->array.count() == 0) depth->refuse("(frames, height, width)");

  Dataset dataset;
  dataset.path = path;
  dataset.files = stacks;
  dataset.frames.resize(depth->array.shape.size() > 2 ? depth->array.shape[0] : 1);
  attachStack(depth, 2, &FrameSource::file, dataset);
  if (depth->array.kind == 'f') {
    dataset.units_per_m = 1;
    dataset.default_voxel_m = 0;
  }
  if (const Stack* cameras = options.intrinsics ? nullptr : stacks->load(kIntrinsicsArrays)) {
    attachStackedCameras(*cameras, dataset);
  } else {
    const Camera camera =
        chooseCamera(options, findCameraFile(Folder(path)), std::nullopt, dataset);
    for (FrameSource& frame : dataset.frames) frame.camera = camera;
  }
  attachStackedPoses(*stacks, options, dataset);
  if (!options.confidence)
    attachStackedConfidence(stacks->load(kConfidenceArrays), options, dataset);
  if (!options.masks) attachStack(stacks->load(kMaskArrays), 2, &FrameSource::mask, dataset);
  if (options.color || options.no_color) return dataset;
  attachStack(stacks->load(kColorArrays), 3, &FrameSource::color, dataset);
  if (dataset.frames[0].color.empty()) attachUsualColors(dataset, Folder(path), options);
  return dataset;
}

}  // namespace tsdf
