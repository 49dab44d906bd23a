#include "base/outputs.h"

#include <algorithm>
#include <utility>

#include "base/file.h"
#include "tsdf/errors.h"

namespace tsdf {
namespace fs = std::filesystem;
namespace {

thread_local const OutputCheck* current_check = nullptr;

[[noreturn]] void refuseSecondUse(const Path& output) {
  throw InputError(concat(
      output,
      ": this run also reads or writes that file for another purpose. Choose another name."));
}

/// The file that writing to `path` makes, whichever links lead to it.
Path placeOf(const Path& path) {
  std::error_code error;
  return fs::weakly_canonical(fs::absolute(followLinks(path), error), error);
}

/// The name that all files of a series share, or an empty one for a name with no number.
Path seriesOf(const Path& path) {
  const std::string stem = toText(path.stem());
  const size_t number = stem.find_last_not_of("0123456789") + 1;
  if (number == stem.size()) return {};
  return path.parent_path() / pathOf(stem.substr(0, number)).concat(path.extension().native());
}

bool collide(const Output& a, const Output& b) {
  if (placeOf(a.path) == placeOf(b.path)) return true;
  return (a.is_series || b.is_series) && seriesOf(placeOf(a.path)) == seriesOf(placeOf(b.path));
}

void requireWritable(const Path& path) {
  std::error_code error;
  (void)fs::status(path, error);
  if (error == std::errc::filename_too_long)
    throw InputError(concat(path, ": cannot be written: the name is too long. Shorten it."));
  const OutputFile probe(path);
}

void requireOfKind(const Path& path, uint64_t size, const FileKind& kind) {
  const Path target = followLinks(path);
  const bool has_extension = !kind.extension.empty() && extensionOf(target) == kind.extension;
  if (size == 0 || (has_extension && !(kind.excludes && kind.excludes(startOf(path))))) return;
  if (kind.recognizes && kind.recognizes(startOf(path), size)) return;
  throw InputError(concat(path, ": not replaced, since it ",
                          target != path ? concat("leads to ", target, ", which ") : "", "is not ",
                          kind.name,
                          ". Choose another name, or remove that file if nothing needs it."));
}

}  // namespace

Output::Output(Path file)
    : path(std::move(file)), kind{concat("a ", extensionOf(path), " file"), extensionOf(path)} {}

OutputCheck::OutputCheck(std::span<const Output> outputs, std::span<const Path> inputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Output& output = outputs[i];
    if (output.path.empty()) continue;
    requireWritable(output.path);
    for (const Output& earlier : outputs.first(i)) {
      if (!earlier.path.empty() && collide(earlier, output))
        refuseSecondUse(output.is_series ? earlier.path : output.path);
    }
    findReplacedBy(output);
  }
  for (const Path& input : inputs) protect(input);
  for (const Replaced& file : replaced_) requireOfKind(file.path, file.size, file.kind);
}

const OutputCheck* OutputCheck::current() { return current_check; }

OutputCheck::Scope::Scope(const OutputCheck* check)
    : earlier_(std::exchange(current_check, check)) {}

OutputCheck::Scope::~Scope() { current_check = earlier_; }

void OutputCheck::findReplacedBy(const Output& output) {
  std::error_code error;
  const auto add = [&](const Path& path) {
    const uint64_t size = fs::file_size(path, error);
    if (!error) replaced_.emplace_back(path, size, output.kind);
  };
  if (!output.is_series) return add(output.path);

  const Path series = seriesOf(output.path);
  for (const auto& entry : fs::directory_iterator(fs::absolute(series).parent_path(), error)) {
    const Path member = series.parent_path() / entry.path().filename();
    if (seriesOf(member) != series) continue;
    requireWritable(member);
    add(member);
  }
}

bool OutputCheck::Replaced::is(const Path& file, uint64_t file_size) const {
  // Comparing sizes first spares the file system two questions for each frame.
  std::error_code error;
  return size == file_size && fs::equivalent(path, file, error);
}

void OutputCheck::protect(const Path& input) const {
  if (replaced_.empty() || input.empty()) return;
  std::error_code error;
  const uint64_t size = fs::file_size(input, error);
  for (const Replaced& file : replaced_) {
    if (!error && file.is(input, size)) refuseSecondUse(file.path);
  }
}

void OutputCheck::protectWhatWasRead() const {
  for (const Replaced& file : replaced_) {
    if (file.was_read) refuseSecondUse(file.path);
  }
}

void OutputCheck::noteRead(const Path& file, uint64_t size) {
  for (const OutputCheck* check = current_check; check != nullptr; check = check->outer_) {
    for (const Replaced& replaced : check->replaced_) {
      if (replaced.is(file, size)) replaced.was_read = true;
    }
  }
}

Path unusedPathBeside(const Path& file, std::string_view tag, std::string_view extension) {
  for (int number = 1;; ++number) {
    Path path = file.parent_path() /
                pathOf(concat(file.stem(), tag, number > 1 ? concat("-", number) : "", extension));
    if (std::error_code error; !fs::exists(fs::symlink_status(path, error))) return path;
  }
}

}  // namespace tsdf
