#pragma once

// What every test file needs.

#include <gtest/gtest.h>

#include <functional>

#include "base/hash.h"
#include "base/random.h"
#include "base/text.h"
#include "sensor/image.h"
#include "tsdf/errors.h"
#include "tsdf/settings.h"

namespace tsdf {

inline void PrintTo(const Hash& hash, std::ostream* out) { *out << hash.text(); }

/// A test body that runs once on each back end. On CUDA it is skipped where there is no GPU, or
/// fails there if TSDF_REQUIRE_CUDA is 1.
class OnEachBackend : public testing::TestWithParam<BackendKind> {
 protected:
  void SetUp() override;
};

std::string backendName(const testing::TestParamInfo<BackendKind>& info);

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define TSDF_ON_EACH_BACKEND(Suite)                                                         \
  using Suite = OnEachBackend;                                                              \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(BackendKind::kCpu, BackendKind::kCuda), \
                           backendName)

// NOLINTEND(bugprone-macro-parentheses)

/// A folder that is removed with its content at the end of the test.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const Path& path() const { return path_; }
  /// The path of a file in it, whose own folder then exists.
  Path operator/(const std::string& name) const;
  Path write(const std::string& name, std::string_view content) const;

 private:
  Path path_;
};

std::string contentOf(const Path& file);

inline std::string pixelsOf(const Image& image) { return {image.data<char>(), image.bytes()}; }

/// The checkout, or TSDF_SOURCE_DIR for tests that were copied to another machine.
Path sourcePath(const std::string& relative);
/// A path under TSDF_TEST_DATA, or an empty one if that is not set.
Path realData(const std::string& relative);

#define TSDF_NEEDS_REAL_DATA() \
  if (realData("").empty()) GTEST_SKIP() << "TSDF_TEST_DATA is not set; see docs/testing.md"

/// Passes if the text has all the parts.
testing::AssertionResult mentions(const std::string& text, const std::vector<std::string>& parts);

/// The message of the error of that type that `action` throws, or "(no error)".
template <typename ErrorType = InputError>
std::string errorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const ErrorType& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace tsdf
