#include "support/testing.h"

#include <atomic>
#include <cstdlib>

#include "base/binary.h"
#include "base/file.h"
#include "rules/backend/cuda.h"
#include "volume/frames/settings.h"

namespace tsdf {
namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

void OnEachBackend::SetUp() {
  if (GetParam() != BackendKind::kCuda) return;
  const std::string obstacle = cuda::whyUnusable();
  if (obstacle.empty()) return;
  if (environment("TSDF_REQUIRE_CUDA") == "1") FAIL() << "TSDF_REQUIRE_CUDA is 1, but " << obstacle;
  GTEST_SKIP() << "no GPU: " << obstacle;
}

std::string backendName(const testing::TestParamInfo<BackendKind>& info) {
  return nameOf(info.param);
}

Scratch::Scratch() {
  static std::atomic<int> serial = 0;
  path_ = std::filesystem::temp_directory_path() /
          concat("tsdf-test-", platform::processId(), "-", serial++);
  std::filesystem::remove_all(path_);
  std::filesystem::create_directories(path_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Path Scratch::operator/(const std::string& name) const {
  Path file = path_ / pathOf(name);
  std::filesystem::create_directories(file.parent_path());
  return file;
}

Path Scratch::write(const std::string& name, std::string_view content) const {
  writeFile(*this / name, content);
  return *this / name;
}

std::string contentOf(const Path& file) { return std::string(textOf(readFile(file, SIZE_MAX))); }

Path sourcePath(const std::string& relative) {
  const std::string moved = environment("TSDF_SOURCE_DIR");
  return pathOf(moved.empty() ? TSDF_SOURCE_DIR : moved) / relative;
}

Path realData(const std::string& relative) {
  const std::string root = environment("TSDF_TEST_DATA");
  return root.empty() ? Path() : pathOf(root) / relative;
}

testing::AssertionResult mentions(const std::string& text, const std::vector<std::string>& parts) {
  for (const std::string& part : parts) {
    if (text.find(part) == std::string::npos) {
      return testing::AssertionFailure() << "'" << part << "' is not in: " << text;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace tsdf
