#pragma once

// The one place that decides whether a file may be written. Each format says what it will write,
// as Output values, and OutputCheck holds those against each other and against what the run reads.

#include <atomic>
#include <functional>
#include <list>
#include <span>
#include <vector>

#include "base/text.h"

namespace tsdf {

/// What an output holds. It replaces only a file of its own kind, or an empty one.
struct FileKind {
  /// The name for messages, such as "a volume".
  std::string name;
  /// A file with this extension is of the kind, even if it is damaged. It is empty if other kinds
  /// share the extension.
  std::string extension{};
  /// Whether a file of that size, which starts with that text, is of the kind.
  std::function<bool(std::string_view start, uint64_t size)> recognizes{};
  /// Whether it is plainly of another, in spite of its extension.
  std::function<bool(std::string_view start)> excludes{};
};

/// A file that a run will write.
struct Output {
  /// The extension tells the kind.
  explicit Output(Path file);
  Output(Path file, FileKind file_kind) : path(std::move(file)), kind(std::move(file_kind)) {}

  Path path;
  FileKind kind;
  /// Whether this stands for all the names that differ in the number before the extension, as the
  /// pages of a texture do, whose count is not known beforehand.
  bool is_series = false;
};

/// Refuses, with InputError, each output that could not be written or that would destroy something.
/// Make it before any input is opened.
class OutputCheck {
 public:
  /// Refuses an output that cannot be written, is named twice, is one of `inputs`, or would replace
  /// a file of another kind. An output with an empty path does not count.
  explicit OutputCheck(std::span<const Output> outputs, std::span<const Path> inputs = {});
  OutputCheck(const OutputCheck&) = delete;
  OutputCheck& operator=(const OutputCheck&) = delete;
  ~OutputCheck() = default;

  /// Refuses an output that is this input, by whatever name.
  void protect(const Path& input) const;
  /// Refuses an output that readFile() has read since this was made. So the readers of pose files,
  /// cameras and lists of frames need not say what they read.
  void protectWhatWasRead() const;

  /// readFile() calls this for each file. It counts for the checks that its thread works for.
  static void noteRead(const Path& file, uint64_t size);
  /// A thread works for the checks that it has made, or for the one that a Scope lends it.
  static const OutputCheck* current();

  class Scope {
   public:
    explicit Scope(const OutputCheck* check);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const OutputCheck* earlier_;
  };

 private:
  /// A file that an output would replace.
  struct Replaced {
    Path path;
    uint64_t size;
    FileKind kind;
    mutable std::atomic<bool> was_read = false;

    [[nodiscard]] bool is(const Path& file, uint64_t file_size) const;
  };

  void findReplacedBy(const Output& output);

  std::list<Replaced> replaced_;
  const OutputCheck* outer_ = current();
  Scope on_own_thread_{this};
};

/// Checks the outputs of a step that opens no input but `inputs`.
inline void checkOutputs(std::span<const Output> outputs, std::span<const Path> inputs = {}) {
  const OutputCheck check(outputs, inputs);
}
inline void checkOutput(const Output& output, std::span<const Path> inputs = {}) {
  checkOutputs({&output, 1}, inputs);
}

/// A name beside `file` that no file has: its stem, `tag`, a number if one is needed, `extension`.
Path unusedPathBeside(const Path& file, std::string_view tag, std::string_view extension);

}  // namespace tsdf
